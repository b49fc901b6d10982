// Finds the bytes that end the fields of CSV text, and whether a quote is left open.
// For `"a,b",c` and a line feed, with 44 for the comma,
//
//   acc-run csv_fields.mlir --input=[34,97,44,98,34,44,99,10] --input=44
//
// gives [5, 7] and false.
//
// A reader is in one of four states. Each byte is a function from one state to the next, kept as
// a table of two bits for each state. Composing functions is associative, so a scan does it.
//
//   state                     after a quote   a break   any other byte
//   0  at a field's start           2            0            1
//   1  in a plain field             1            0            1
//   2  within quotes                3            2            2
//   3  after a closing quote        2            0            1

func.func @main(%text: tensor<?xi8> {acc.unsigned}, %delimiter: i8 {acc.unsigned})
    -> (tensor<?xindex>, i1) {
  %steps, %breaks = acc.map %text : tensor<?xi8> -> tensor<?xi8>, tensor<?xi1> (%byte: i8) {
    %step, %is_break = func.call @classify(%byte, %delimiter) : (i8, i8) -> (i8, i1)
    acc.yield %step, %is_break : i8, i1
  }

  %identity = arith.constant 0xE4 : i8  // 3 2 1 0
  %before, %whole = acc.scan left exclusive %steps init(%identity)
    : tensor<?xi8> -> tensor<?xi8>, tensor<i8>
    (%first: i8, %second: i8) {
      %both = func.call @compose(%first, %second) : (i8, i8) -> i8
      acc.yield %both : i8
    }

  %axis = arith.constant 0 : index
  %n = tensor.dim %text, %axis : tensor<?xi8>
  %positions = acc.generate [%n] -> tensor<?xindex> (%i: index) {
    acc.yield %i : index
  }
  %ends:3 = acc.filter %positions, %breaks, %before
    : tensor<?xindex>, tensor<?xi1>, tensor<?xi8> -> tensor<?xindex>, tensor<?xi1>, tensor<?xi8>
    (%position: index, %is_break: i1, %so_far: i8) {
      %is_quoted = func.call @ends_within_quotes(%so_far) : (i8) -> i1
      %no = arith.constant false
      %keep = arith.select %is_quoted, %no, %is_break : i1
      acc.yield %keep : i1
    }

  %all = acc.index %whole[] : tensor<i8>
  %is_open = func.call @ends_within_quotes(%all) : (i8) -> i1
  return %ends#0, %is_open : tensor<?xindex>, i1
}

// A byte's function, and whether it is a break: the delimiter, or the end of a line.
func.func private @classify(%byte: i8, %delimiter: i8) -> (i8, i1) {
  %line_feed = arith.constant 10 : i8
  %return = arith.constant 13 : i8
  %quote = arith.constant 34 : i8
  %is_line_feed = arith.cmpi eq, %byte, %line_feed : i8
  %is_return = arith.cmpi eq, %byte, %return : i8
  %is_quote = arith.cmpi eq, %byte, %quote : i8
  %is_delimiter = arith.cmpi eq, %byte, %delimiter : i8
  %ends_line = arith.ori %is_line_feed, %is_return : i1
  %is_break = arith.ori %is_delimiter, %ends_line : i1

  // The columns of the table above, with state 0 in the lowest bits.
  %on_quote = arith.constant 0xB6 : i8  // 2 3 1 2
  %on_break = arith.constant 0x20 : i8  // 0 2 0 0
  %on_other = arith.constant 0x65 : i8  // 1 2 1 1
  %unless_quote = arith.select %is_break, %on_break, %on_other : i8
  %step = arith.select %is_quote, %on_quote, %unless_quote : i8
  return %step, %is_break : i8, i1
}

func.func private @apply(%function: i8, %state: i8) -> i8 {
  %mask = arith.constant 3 : i8
  %place = arith.addi %state, %state : i8
  %shifted = arith.shrui %function, %place : i8
  %next = arith.andi %shifted, %mask : i8
  return %next : i8
}

// One state's entry in the table of two functions in a row.
func.func private @entry(%first: i8, %second: i8, %state: i8) -> i8 {
  %between = func.call @apply(%first, %state) : (i8, i8) -> i8
  %after = func.call @apply(%second, %between) : (i8, i8) -> i8
  %place = arith.addi %state, %state : i8
  %entry = arith.shli %after, %place : i8
  return %entry : i8
}

func.func private @compose(%first: i8, %second: i8) -> i8 {
  %start = arith.constant 0 : i8
  %plain = arith.constant 1 : i8
  %quoted = arith.constant 2 : i8
  %closed = arith.constant 3 : i8
  %from_start = func.call @entry(%first, %second, %start) : (i8, i8, i8) -> i8
  %from_plain = func.call @entry(%first, %second, %plain) : (i8, i8, i8) -> i8
  %from_quoted = func.call @entry(%first, %second, %quoted) : (i8, i8, i8) -> i8
  %from_closed = func.call @entry(%first, %second, %closed) : (i8, i8, i8) -> i8
  %low = arith.ori %from_start, %from_plain : i8
  %high = arith.ori %from_quoted, %from_closed : i8
  %both = arith.ori %low, %high : i8
  return %both : i8
}

// Whether a function takes the start of a field to within quotes.
func.func private @ends_within_quotes(%function: i8) -> i1 {
  %start = arith.constant 0 : i8
  %quoted = arith.constant 2 : i8
  %state = func.call @apply(%function, %start) : (i8, i8) -> i8
  %is_quoted = arith.cmpi eq, %state, %quoted : i8
  return %is_quoted : i1
}
