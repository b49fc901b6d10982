//===- Cache.cpp - Compiled programs on disk ------------------------------===//
//
// An entry is a file named after a hash of everything that decides the code. It
// holds a checksum, then the artifact. A writer renames a finished file into
// place, so there are no locks: a reader sees a whole entry or none, and the
// checksum catches what a crash or a bad disk leaves behind.
//
// LLVM's own cache does not suit a library: it installs signal handlers, and
// aborts if the directory vanishes while it is being pruned.
//
//===----------------------------------------------------------------------===//

#include "Cache.h"

#include "Compiler/Native/CodeGen.h"
#include "Compiler/Native/VectorMath.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/HashBuilder.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/stat.h>

#include <random>

using namespace llvm;
using namespace acc;
namespace fs = llvm::sys::fs;

/// Starts the name of each entry, finished or not. No other file is evicted.
constexpr StringLiteral kPrefix = "acc-program-";
constexpr uint64_t kDefaultMaxBytes = uint64_t{256} << 20;
/// Each write lists the directory, so this bounds what a write costs.
constexpr size_t kMaxEntries = 2048;

using Hasher = HashBuilder<BLAKE3, endianness::native>;

static std::string finish(Hasher &hasher) {
  return toHex(hasher.getHasher().final<20>(), /*LowerCase=*/true);
}

//===----------------------------------------------------------------------===//
// Keys
//===----------------------------------------------------------------------===//

static StringRef findBuildId(const char *notes, size_t size) {
  for (const char *end = notes + size; notes + sizeof(ElfW(Nhdr)) <= end;) {
    const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(notes);
    const char *owner = notes + sizeof(*note);
    const char *contents = owner + alignTo(note->n_namesz, 4);
    if (note->n_type == NT_GNU_BUILD_ID && StringRef(owner) == ELF_NOTE_GNU)
      return {contents, note->n_descsz};
    notes = contents + alignTo(note->n_descsz, 4);
  }
  return {};
}

// The linker's name for the start of the library or program that this is in.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];

/// The linker's hash of this compiler with its LLVM and libdevice, or nothing.
static StringRef getBuildId() {
  const auto *header = reinterpret_cast<const ElfW(Ehdr) *>(__ehdr_start);
  ArrayRef segments(
      reinterpret_cast<const ElfW(Phdr) *>(__ehdr_start + header->e_phoff),
      header->e_phnum);
  const auto *first =
      find_if(segments, [](auto &each) { return each.p_type == PT_LOAD; });
  for (const auto &segment : segments) {
    if (segment.p_type != PT_NOTE)
      continue;
    const char *notes = __ehdr_start + (segment.p_vaddr - first->p_vaddr);
    if (StringRef id = findBuildId(notes, segment.p_memsz); !id.empty())
      return id;
  }
  return {};
}

static std::string getDirectory() {
  if (const char *chosen = std::getenv("ACC_CACHE_DIR"))
    return chosen;
  SmallString<128> path;
  // An empty XDG_CACHE_HOME counts as unset.
  if (!sys::path::cache_directory(path) || !sys::path::is_absolute(path)) {
    if (!sys::path::home_directory(path) || !sys::path::is_absolute(path))
      return "";
    sys::path::append(path, ".cache");
  }
  sys::path::append(path, "acc", "programs");
  return std::string(path);
}

std::optional<CacheEntry> CacheEntry::locate(std::string_view source,
                                             std::string_view name,
                                             const CompileOptions &options) {
  std::string directory = getDirectory();
  if (directory.empty() || getBuildId().empty())
    return std::nullopt;

  // A new option does not compile until it is part of the key.
  const auto &[target, entry, chip, checked, contract, fastMath, fuse,
               bitcodeFiles, tuning, layouts] = options;
  const mlir::accel::Cpu &cpu = mlir::accel::Cpu::getNative();
  Hasher hasher;
  for (StringRef text :
       std::initializer_list<StringRef>{getBuildId(), cpu.name, cpu.features,
                                        source, name, entry, chip, tuning})
    hasher.add(text);
  // These decide which functions of libm and libmvec the code may call.
  hasher.add(StringRef(gnu_get_libc_version()), mlir::accel::hasVectorMath());
  hasher.add(target, checked, contract, fastMath, fuse);
  hasher.addRange(layouts);
  for (const BitcodeFile &file : bitcodeFiles)
    hasher.add(file.contents);
  return CacheEntry(std::move(directory), finish(hasher));
}

//===----------------------------------------------------------------------===//
// Files
//===----------------------------------------------------------------------===//

/// Covers the key too, so that an entry is good under one name only.
static std::string getChecksum(StringRef key, StringRef bytes) {
  return finish(Hasher().add(key, bytes));
}

static uint64_t getMaxBytes() {
  uint64_t bytes = 0;
  const char *text = std::getenv("ACC_CACHE_BYTES");
  return text && to_integer(text, bytes, 10) ? bytes : kDefaultMaxBytes;
}

static void evict(StringRef directory) {
  struct File {
    sys::TimePoint<> used;
    uint64_t size;
    std::string path;
  };
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator file(directory, error), end;
       !error && file != end; file.increment(error))
    if (sys::path::filename(file->path()).starts_with(kPrefix))
      if (ErrorOr<fs::basic_file_status> status = file->status())
        files.push_back({status->getLastModificationTime(), status->getSize(),
                         file->path()});
  sort(files, [](const File &a, const File &b) { return a.used > b.used; });

  uint64_t total = 0;
  uint64_t limit = getMaxBytes();
  for (auto [newer, file] : enumerate(files)) {
    total += file.size;
    if (total > limit || newer >= kMaxEntries)
      std::ignore = fs::remove(file.path);
  }
}

std::string CacheEntry::getPath() const {
  return (directory + "/" + kPrefix + key).str();
}

std::optional<rt::Artifact> CacheEntry::read() const {
  std::string path = getPath();
  // Not mapped, as another process could truncate it.
  auto file = MemoryBuffer::getFileAsStream(path);
  if (!file)
    return std::nullopt;
  auto [checksum, bytes] = (*file)->getBuffer().split('\n');
  if (checksum != getChecksum(key, bytes))
    return std::nullopt;
  // Many file systems keep no time of access.
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return rt::deserialize(bytes);
}

void CacheEntry::write(const rt::Artifact &artifact) const {
  std::string bytes = rt::serialize(artifact);
  std::string draft = getPath() + "." + utohexstr(std::random_device()());
  if (bytes.size() > getMaxBytes() ||
      fs::create_directories(directory, /*IgnoreExisting=*/true, fs::owner_all))
    return;
  int descriptor = -1;
  if (fs::openFileForWrite(draft, descriptor, fs::CD_CreateNew, fs::OF_None,
                           fs::owner_read | fs::owner_write))
    return;

  raw_fd_ostream file(descriptor, /*shouldClose=*/true);
  file << getChecksum(key, bytes) << '\n' << bytes;
  file.close();
  if (file.has_error() || fs::rename(draft, getPath()))
    std::ignore = fs::remove(draft);
  file.clear_error();
  evict(directory);
}
