include_directories(${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/include)
configure_file(IR/DialectName.td.in IR/DialectName.td)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/IR/Array
                    ${CMAKE_CURRENT_BINARY_DIR}/IR/Kernel
                    ${CMAKE_CURRENT_BINARY_DIR}/Transforms
                    ${CMAKE_CURRENT_BINARY_DIR}/CodeGen
                    ${CMAKE_CURRENT_BINARY_DIR}/Import)

set(LLVM_TARGET_DEFINITIONS IR/Array/Interfaces.td)
mlir_tablegen(IR/Array/Interfaces.h.inc -gen-op-interface-decls)
mlir_tablegen(IR/Array/Interfaces.cpp.inc -gen-op-interface-defs)

set(LLVM_TARGET_DEFINITIONS IR/Array/PullBack.td)
mlir_tablegen(IR/Array/PullBack.h.inc -gen-op-interface-decls)
mlir_tablegen(IR/Array/PullBack.cpp.inc -gen-op-interface-defs)

set(LLVM_TARGET_DEFINITIONS IR/Ops.td)
mlir_tablegen(IR/Dialect.h.inc -gen-dialect-decls)
mlir_tablegen(IR/Dialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(IR/Enums.h.inc -gen-enum-decls)
mlir_tablegen(IR/Enums.cpp.inc -gen-enum-defs)
mlir_tablegen(IR/Types.h.inc -gen-typedef-decls)
mlir_tablegen(IR/Types.cpp.inc -gen-typedef-defs)
mlir_tablegen(IR/Ops.h.inc -gen-op-decls)
mlir_tablegen(IR/Ops.cpp.inc -gen-op-defs)

set(LLVM_TARGET_DEFINITIONS IR/Kernel/Interfaces.td)
mlir_tablegen(IR/Kernel/Interfaces.h.inc -gen-op-interface-decls)
mlir_tablegen(IR/Kernel/Interfaces.cpp.inc -gen-op-interface-defs)

set(LLVM_TARGET_DEFINITIONS Transforms/Passes.td)
mlir_tablegen(Transforms/Passes.h.inc -gen-pass-decls -name AccTransforms)

set(LLVM_TARGET_DEFINITIONS CodeGen/Passes.td)
mlir_tablegen(CodeGen/Passes.h.inc -gen-pass-decls -name AccCodeGen)

set(LLVM_TARGET_DEFINITIONS Import/Passes.td)
mlir_tablegen(Import/Passes.h.inc -gen-pass-decls -name AccImport)

add_public_tablegen_target(AccIncGen)
