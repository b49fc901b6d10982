; Scalar foreign functions, with no target of their own. functions.bc is kept
; beside this file because a GPU host has no LLVM: llvm-as-22 functions.ll

define float @interpolate(float %from, float %to, float %t) {
  %span = fsub float %to, %from
  %part = fmul float %span, %t
  %result = fadd float %from, %part
  ret float %result
}

define i32 @reverse_bits(i32 %x) {
  %result = call i32 @llvm.bitreverse.i32(i32 %x)
  ret i32 %result
}

declare i32 @llvm.bitreverse.i32(i32)
