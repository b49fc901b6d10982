//===- acc-opt.cpp - Runs the dialect's passes on a file ------------------===//

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int acc_opt_main(int argc, char **argv);

int main(int argc, char **argv) { return acc_opt_main(argc, argv); }
