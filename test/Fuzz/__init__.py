"""Random well-typed programs, checked against a NumPy model of the dialect.

    python test/Fuzz --target sim --seeds 0:2000 --jobs 8
    python test/Fuzz --seeds 0:2000 --census
    python test/Fuzz --target sim --show 1234

A seed names one program with its inputs, whatever the target.

    ir, printer                  programs as data, and as MLIR text
    primitives, model, arrays    what a program means; nothing here knows the compiler
    builder, sizes               emitting ops, each evaluated as it is emitted
    expressions, operators       scalar bodies and associative operators
    producers, consumers         one random use of each array op
    structured                   the same for slices, broadcasts, contractions and sorts
    control, motifs, faults      control flow, shapes that fuse, planted errors
    generator, census            whole programs, and counts of what they hold
    worker, judge, shrink, cli   running them, and explaining a failure
"""
