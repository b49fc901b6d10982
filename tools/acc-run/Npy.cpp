//===- Npy.cpp - NumPy's array files --------------------------------------===//
//
// A file is a magic string, two bytes of version, the length of the header in
// two bytes (version 1) or four, the header, and the elements. The header is a
// Python dictionary with the keys `descr`, `fortran_order` and `shape`.
//
//===----------------------------------------------------------------------===//

#include "Npy.h"

#include "AccDialect/Runtime/HalfFloat.h"
#include "Scanner.h"

#include <sys/stat.h>

#include <array>
#include <bit>
#include <set>

namespace acc::tool {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
/// Headers of the arrays that we accept need a few hundred bytes.
constexpr int64_t kMaxHeaderBytes = int64_t{1} << 20;

acc_dtype getStoredDtype(acc_dtype dtype) {
  return dtype == ACC_BF16 ? ACC_F32 : dtype;
}

/// NumPy's code for a dtype, without the byte order: "f4".
std::string getCode(acc_dtype dtype) {
  const char *kind = "i";
  if (dtype == ACC_BOOL)
    kind = "b";
  else if (rt::isFloat(dtype))
    kind = "f";
  else if (rt::isComplex(dtype))
    kind = "c";
  else if (rt::isUnsigned(dtype))
    kind = "u";
  return rt::concat(kind, rt::getElementSize(getStoredDtype(dtype)));
}

std::optional<acc_dtype> findDtype(std::string_view code) {
  if (code == "V2")
    return ACC_BF16;
  for (int i = ACC_BOOL; i <= ACC_C128; ++i)
    if (auto dtype = static_cast<acc_dtype>(i); getCode(dtype) == code)
      return getStoredDtype(dtype);
  return std::nullopt;
}

struct Header {
  std::string code;
  bool isBigEndian = false;
  bool isFortran = false;
  std::vector<int64_t> extents;
};

std::vector<int64_t> parseShape(Scanner &scanner) {
  std::vector<int64_t> extents;
  scanner.expect('(');
  while (!scanner.consume(')')) {
    std::string_view word = scanner.takeWord("an extent");
    if (word.ends_with('L')) // Python 2 marked its long integers.
      word.remove_suffix(1);
    std::optional<int64_t> extent = parseInteger<int64_t>(word);
    if (!extent || *extent < 0)
      throw rt::invalidArgument("expected an extent, found ", quote(word));
    if (extents.size() == ACC_MAX_RANK)
      throw rt::invalidArgument("expected a rank of at most ", ACC_MAX_RANK,
                                ", found more");
    extents.push_back(*extent);
    if (!scanner.consume(',')) {
      scanner.expect(')');
      break;
    }
  }
  return extents;
}

void parseEntry(Scanner &scanner, std::string_view key, Header &header) {
  if (key == "descr") {
    std::string_view code = scanner.takeString("a dtype with no fields");
    header.isBigEndian = code.starts_with('>');
    header.code = code.substr(code.find_first_of("<>|=") == 0 ? 1 : 0);
  } else if (key == "fortran_order") {
    std::string_view word = scanner.takeWord("True or False");
    if (word != "True" && word != "False")
      throw rt::invalidArgument("expected True or False, found ", quote(word));
    header.isFortran = word == "True";
  } else if (key == "shape") {
    header.extents = parseShape(scanner);
  } else {
    throw rt::invalidArgument("the header has the unknown key ", quote(key));
  }
}

Header parseHeader(std::string_view text) {
  Scanner scanner(text);
  Header header;
  std::set<std::string_view> keys;
  scanner.expect('{');
  while (!scanner.consume('}')) {
    std::string_view key = scanner.takeString("a key of the header");
    keys.insert(key);
    scanner.expect(':');
    parseEntry(scanner, key, header);
    if (!scanner.consume(',')) {
      scanner.expect('}');
      break;
    }
  }
  scanner.expectEnd();
  for (std::string_view key : {"descr", "fortran_order", "shape"})
    if (!keys.contains(key))
      throw rt::invalidArgument("the header lacks ", quote(key));
  return header;
}

void swapBytes(const HostArray &array) {
  std::span<char> bytes = array.as<char>();
  int64_t size = rt::getElementSize(rt::getPart(array.getView().dtype));
  for (auto element = bytes.begin(); element != bytes.end(); element += size)
    std::reverse(element, element + size);
}

/// Walks the result in order, stepping through the source like an odometer.
HostArray toRowMajor(const HostArray &source) {
  const acc_array &whole = source.getView();
  acc_array view = rt::viewParts(whole);
  std::array<int64_t, ACC_MAX_RANK> strides{}, index{};
  strides.fill(1);
  strides[0] += whole.rank > 0 && rt::isComplex(whole.dtype);
  for (int32_t axis = 1; axis < whole.rank; ++axis)
    strides[axis] = strides[axis - 1] * view.extents[axis - 1];

  HostArray result(whole.dtype, rt::getExtents(whole));
  withBitsOf(view.dtype, [&]<typename Bits>(Bits) {
    std::span<Bits> from = source.as<Bits>();
    int64_t offset = 0;
    for (Bits &element : result.as<Bits>()) {
      element = from[offset];
      for (int32_t axis = view.rank; axis-- > 0;) {
        offset += strides[axis];
        if (++index[axis] < view.extents[axis])
          break;
        offset -= strides[axis] * index[axis];
        index[axis] = 0;
      }
    }
  });
  return result;
}

HostArray narrowToBF16(const HostArray &source) {
  HostArray result(ACC_BF16, rt::getExtents(source.getView()));
  std::ranges::transform(source.as<float>(), result.as<uint16_t>().begin(),
                         rt::roundToBF16);
  return result;
}

HostArray widenToF32(const HostArray &source) {
  HostArray result(ACC_F32, rt::getExtents(source.getView()));
  std::ranges::transform(source.as<uint16_t>(), result.as<uint32_t>().begin(),
                         [](uint32_t bits) { return bits << 16; });
  return result;
}

/// Names the format of another kind of file, and the way from it to .npy.
std::string advise(std::string_view start, const std::string &extension) {
  if (extension == ".npz" || (extension == ".npy" && start.starts_with("PK")))
    return " but a .npz archive; take an array out of it with "
           "numpy.save('x.npy', numpy.load(FILE)[NAME])";
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt")
    return " but text (CSV or the like); convert it with numpy.loadtxt and "
           "numpy.save";
  if (extension.empty() || extension == ".npy")
    return "";
  return " but a " + extension + " file; convert it with numpy.save";
}

class NpyReader {
public:
  NpyReader(std::FILE *file, int64_t size, std::string extension)
      : file(file), remaining(size), extension(std::move(extension)) {}

  HostArray read(const acc_type &type) {
    Header header = readHeader();
    std::optional<acc_dtype> found = findDtype(header.code);
    acc_dtype dtype =
        found == type.dtype ? type.dtype : getStoredDtype(type.dtype);
    if (found != dtype || !rt::admits(type, header.extents))
      throw rt::invalidArgument(
          "expected ", rt::describe(type),
          dtype == type.dtype ? "" : " stored as f32", ", found ",
          rt::describe(found ? rt::getName(*found) : quote(header.code),
                       header.extents));
    std::optional<int64_t> count = rt::countElements(header.extents);
    if (!count)
      throw rt::invalidArgument("the header claims more than 2^48 elements");
    requireBytes(*count * rt::getElementSize(dtype), "elements");

    HostArray array(dtype, header.extents);
    readBytes(array.getView().data, array.countBytes());
    if (header.isBigEndian)
      swapBytes(array);
    if (header.isFortran)
      array = toRowMajor(array);
    if (dtype == ACC_BOOL) // NumPy takes any byte but zero for true.
      for (uint8_t &element : array.as<uint8_t>())
        element = element != 0;
    return dtype == type.dtype ? std::move(array) : narrowToBF16(array);
  }

private:
  Header readHeader() {
    std::string magic(std::min(remaining, std::ssize(kMagic)), '\0');
    readBytes(magic.data(), std::ssize(magic));
    if (magic != kMagic)
      throw rt::invalidArgument("not a .npy file", advise(magic, extension));

    std::array<uint8_t, 2> version{};
    readBytes(version.data(), version.size());
    if (version[0] < 1 || version[0] > 3 || version[1] != 0)
      throw rt::invalidArgument("expected .npy version 1.0, 2.0 or 3.0, found ",
                                version[0], ".", version[1]);
    uint32_t length = 0;
    readBytes(&length, version[0] == 1 ? 2 : 4);
    requireBytes(length, "header");
    if (length > kMaxHeaderBytes)
      throw rt::invalidArgument("the header is too long: ", length, " bytes");
    std::string text(length, '\0');
    readBytes(text.data(), length);
    return parseHeader(text);
  }

  void requireBytes(int64_t bytes, std::string_view what) const {
    if (bytes > remaining)
      throw rt::invalidArgument("truncated: expected ", bytes, " bytes of ",
                                what, ", found ", remaining);
  }

  void readBytes(void *data, int64_t bytes) {
    auto size = static_cast<size_t>(bytes);
    if (std::fread(data, 1, size, file) != size)
      throw std::ferror(file) ? fileError("read", "it")
                              : rt::invalidArgument("truncated");
    remaining -= bytes;
  }

  std::FILE *file;
  int64_t remaining;
  std::string extension;
};

std::string formatHeader(const acc_array &array) {
  std::string shape;
  for (int64_t extent : rt::getExtents(array))
    shape += rt::concat(shape.empty() ? "" : ", ", extent);
  std::string text = rt::concat(
      "{'descr': '", rt::getElementSize(array.dtype) == 1 ? "|" : "<",
      getCode(array.dtype), "', 'fortran_order': False, 'shape': (", shape,
      array.rank == 1 ? "," : "", "), }");

  // The elements start at a multiple of 64 bytes, right after a newline.
  size_t unpadded = kMagic.size() + 4 + text.size() + 1;
  text.append((64 - (unpadded % 64)) % 64, ' ').push_back('\n');
  std::string versionAndLength{1, 0, static_cast<char>(text.size() % 256),
                               static_cast<char>(text.size() / 256)};
  return rt::concat(kMagic, versionAndLength, text);
}

} // namespace

HostArray readNpy(const std::string &path, const acc_type &type) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    throw fileError("read", path);
  if (!S_ISREG(status.st_mode))
    throw rt::invalidArgument("cannot read ", path, ": not a regular file");
  File file(std::fopen(path.c_str(), "rb"));
  if (!file)
    throw fileError("read", path);
  try {
    return NpyReader(file.get(), status.st_size, getExtension(path)).read(type);
  } catch (const rt::Error &error) {
    throw rt::Error(error.getStatus(), path, ": ", error.what());
  }
}

bool isNpy(const std::string &path) {
  File file(std::fopen(path.c_str(), "rb"));
  std::string start(kMagic.size(), '\0');
  return file && std::fread(start.data(), start.size(), 1, file.get()) == 1 &&
         start == kMagic;
}

void writeNpy(std::FILE *file, const HostArray &array) {
  if (array.getView().dtype == ACC_BF16) {
    writeNpy(file, widenToF32(array));
    return;
  }
  std::string header = formatHeader(array.getView());
  if (std::fwrite(header.data(), 1, header.size(), file) == header.size())
    std::fwrite(array.getView().data, 1, array.countBytes(), file);
}

} // namespace acc::tool
