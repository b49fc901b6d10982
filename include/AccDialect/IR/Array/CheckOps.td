//===- CheckOps.td - Ops that can fail a call --------------*- tablegen -*-===//

#ifndef ACC_CHECK_OPS_TD
#define ACC_CHECK_OPS_TD

include "AccDialect/IR/Base.td"

class Acc_CheckOp<string mnemonic, list<Trait> traits = []>
    : Acc_UserOp<mnemonic, traits> {
  let arguments = (ins I1:$condition, Acc_Fault:$fault, StrAttr:$message,
                       Variadic<Index>:$values);
  string headerForm = "%condition else <size | bounds | division | overflow> "
    # "\"message\" <(%values)>?";
  string header =
    "$condition `else` $fault $message (`(` $values^ `)`)? attr-dict";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Acc_AssertOp : Acc_CheckOp<"assert", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the call unless a condition holds";
  let form = headerForm;
  let description = [{
    The kind of the error is `size`, `bounds`, `division` or `overflow`. It
    reports up to two values, for which `{0}` and `{1}` in the message stand. In a
    scalar function, it guards all that follows it.

    ```mlir
    %two = arith.constant 2 : index
    %enough = arith.cmpi sge, %n, %two : index
    acc.assert %enough else size "a line takes two points, not {0}" (%n)
    ```
  }];
  let assemblyFormat = header;
}

def Acc_GuardOp : Acc_CheckOp<"guard", [RecursiveMemoryEffects]> {
  let summary = "Computes values only if a condition holds, else fails the call";
  let form = headerForm # " -> types { ... }";
  let description = [{
    Reports as `acc.assert` does, but may stand anywhere. A guard whose results
    are unused may be dropped. In a kernel, a thread that fails records the
    error, takes zeros for the results, leaves the user's loops and goes on, so
    that no other thread waits for it in vain.

    ```mlir
    %limit = arith.constant 256 : index
    %fits = arith.cmpi ult, %n, %limit : index
    %byte = acc.guard %fits else overflow "{0} is not a byte" (%n) -> i8 {
      %narrow = arith.index_cast %n : index to i8
      acc.yield %narrow : i8
    }
    ```
  }];
  let results = (outs Variadic<Acc_Element>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = header # "`->` type($results) $body";
}

#endif // ACC_CHECK_OPS_TD
