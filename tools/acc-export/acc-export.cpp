//===- acc-export.cpp - Compile a function ahead of time ------------------===//

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int acc_export_main(int argc, char **argv);

int main(int argc, char **argv) { return acc_export_main(argc, argv); }
