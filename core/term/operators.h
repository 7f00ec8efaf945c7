// Every operator, declared once. Its typing, its view (views.h) and what the verifier asks of it
// follow from its row; op.h explains the columns' words.
//
// A row's number goes into the hash of a term, and so into the order of a sum's operands. It never
// changes: a new row takes the next free one, wherever it stands.
#pragma once

// clang-format off

// Computed lane by lane from operands of one type: `left()` and `right()`, or `operand()`.
// X(number, enumerator, spelling, notation, precedence, arity, typing, operand types, traits)
#define PLEAT_ARITHMETIC(X) \
    X(  2, Or,       "||",       Infix,  1,  2, Same,    only_bool,  Commutes | Associates) \
    X(  3, And,      "&&",       Infix,  2,  2, Same,    only_bool,  Commutes | Associates) \
    X(  4, Eq,       "==",       Infix,  3,  2, Compare, scalars,    Commutes) \
    X(  5, Ne,       "!=",       Infix,  3,  2, Compare, scalars,    Commutes) \
    X(  6, Lt,       "<",        Infix,  3,  2, Compare, numbers,    Plain) \
    X(  7, Le,       "<=",       Infix,  3,  2, Compare, numbers,    Plain) \
    X(  8, BitOr,    "|",        Infix,  4,  2, Same,    sized_ints, Commutes) \
    X(  9, BitXor,   "^",        Infix,  5,  2, Same,    sized_ints, Commutes) \
    X( 10, BitAnd,   "&",        Infix,  6,  2, Same,    sized_ints, Commutes) \
    X( 11, Shl,      "<<",       Infix,  7,  2, Same,    sized_ints, Plain) \
    X( 12, Shr,      ">>",       Infix,  7,  2, Same,    sized_ints, Plain) \
    X( 13, Add,      "+",        Infix,  8,  2, Same,    numbers,    Commutes | Associates | Overflows) \
    X( 14, Sub,      "-",        Infix,  8,  2, Same,    numbers,    Overflows) \
    X( 15, Mul,      "*",        Infix,  9,  2, Same,    numbers,    Commutes | Overflows) \
    X( 16, Div,      "/",        Infix,  9,  2, Same,    numbers,    Overflows) \
    X( 17, Mod,      "%",        Infix,  9,  2, Same,    integers,   Overflows) \
    X( 18, Neg,      "-",        Prefix, 10, 1, Same,    numbers,    Overflows) \
    X( 19, Not,      "!",        Prefix, 10, 1, Same,    only_bool,  Plain) \
    X( 20, BitNot,   "~",        Prefix, 10, 1, Same,    sized_ints, Rare) \
    X( 21, Min,      "min",      Call,   0,  2, Same,    numbers,    Commutes | Associates) \
    X( 22, Max,      "max",      Call,   0,  2, Same,    numbers,    Commutes | Associates) \
    X( 23, Abs,      "abs",      Call,   0,  1, Same,    numbers,    Overflows) \
    X( 24, Popcount, "popcount", Call,   0,  1, Same,    sized_ints, Rare) \
    X( 25, TDiv,     "tdiv",     Call,   0,  2, Same,    integers,   Overflows) \
    X( 26, TRem,     "trem",     Call,   0,  2, Same,    integers,   Plain) \
    X( 62, Sqrt,     "sqrt",     Call,   0,  1, Same,    floats,     Rare) \
    X( 63, Floor,    "floor",    Call,   0,  1, Same,    floats,     Rare) \
    X( 64, Ceil,     "ceil",     Call,   0,  1, Same,    floats,     Rare) \
    X( 65, Round,    "round",    Call,   0,  1, Same,    floats,     Rare) \
    X( 66, Trunc,    "trunc",    Call,   0,  1, Same,    floats,     Rare) \
    X( 67, Exp,      "exp",      Call,   0,  1, Same,    floats,     Rare | Transcendental) \
    X( 68, Log,      "log",      Call,   0,  1, Same,    floats,     Rare | Transcendental) \
    X( 69, Sin,      "sin",      Call,   0,  1, Same,    floats,     Rare | Transcendental) \
    X( 70, Cos,      "cos",      Call,   0,  1, Same,    floats,     Rare | Transcendental) \
    X( 71, Tan,      "tan",      Call,   0,  1, Same,    floats,     Rare | Transcendental) \
    X( 72, Tanh,     "tanh",     Call,   0,  1, Same,    floats,     Rare | Transcendental) \
    X( 73, Erf,      "erf",      Call,   0,  1, Same,    floats,     Rare | Transcendental) \
    X( 74, Pow,      "pow",      Call,   0,  2, Same,    floats,     Rare | Transcendental) \
    X( 75, Atan2,    "atan2",    Call,   0,  2, Same,    floats,     Rare | Transcendental) \
    X(117, Clz,      "clz",      Call,   0,  1, Same,    sized_ints, Rare | Hideable) \
    X(118, Ctz,      "ctz",      Call,   0,  1, Same,    sized_ints, Rare | Hideable) \
    X(119, MulHigh,  "mul_high", Call,   0,  2, Same,    sized_ints, Rare | Hideable | Commutes) \
    X(120, Fma,      "fma",      Call,   0,  3, Same,    floats,     Rare | Hideable) \
    X(121, CopySign, "copysign", Call,   0,  2, Same,    floats,     Rare | Hideable) \
    X(115, IndexWide, "index.wide", Call, 0, 1, Same,    only_index, NotArrays | Hideable) \
    X(109, Fold,     "fold",     Call,   0,  1, Same,    scalars,    Rare | OnlyInRules)

// Nodes that need no view, since `operand()` or `operands()` says all.
// X(number, enumerator, spelling, typing, traits, operands), each operand O(packing, sort, name)
#define PLEAT_SIMPLE_NODES(X, O) \
    X(  0, Const,     "constant",  Given,     Plain, ) \
    X(  1, Var,       "variable",  Given,     Named, ) \
    X( 28, Cast,      "cast",      Given,     Lanewise,                    O(One, Value, operand)) \
    X(116, IndexFits, "index.fits", Test,     Called | Lanewise | NotArrays | Hideable, O(One, Index, value)) \
    X(122, ToBits,    "to_bits",   Given,     Called | Lanewise | Rare | Hideable, O(One, Value, value)) \
    X(123, FromBits,  "from_bits", Given,     Called | Lanewise | Rare | Hideable, O(One, Value, bits)) \
    X( 31, Declared,  "op",        Given,     Named,                       O(Run, Value, arguments)) \
    X( 32, Tuple,     "tuple",     Given,     NotFlat,                     O(Run, Value, parts)) \
    X( 34, Undef,     "undef",     Given,     NotFlat, ) \
    X( 37, List,      "list",      Nothing,   Plain,                       O(Run, Any, items)) \
    X( 38, Attribute, "attribute", Nothing,   Plain,                       O(Run, Any, arguments)) \
    X( 39, Label,     "label",     Nothing,   Named, ) \
    X( 40, Block,     "block",     Statement, Plain,                       O(Run, Statement, statements)) \
    X( 58, Extern,    "extern",    Statement, Named,                       O(Run, Any, arguments)) \
    X( 79, Body,      "block",     Given,     ArrayOp,                     O(Run, Statement, items) O(List, Any, results)) \
    X(110, Known,     "known",     Truth,     Called | Rare | OnlyInRules, O(One, Bool, claim)) \
    X(111, Proved,    "proved",    Truth,     Called | Rare | OnlyInRules, O(One, Bool, claim)) \
    X(126, Position,  "position",  Given,     Called | Rare | OnlyInRules | Hideable, O(One, Value, element)) \
    X(113, Guard,     "guard",     Truth,     Rare | OnlyInRules,          O(One, Any, call)) \
    X(114, Pure,      "pure",      Truth,     Called | Rare | OnlyInRules, O(One, Any, subject))

// Expressions and statements with a view; docs/ir.md gives their meaning.
// X(number, enumerator, view, spelling, typing, traits, operands)
#define PLEAT_NODES(X, O) \
    X( 27, Select, Select, "select", Choice, Called | Lanewise, \
       O(One, Bool, condition) O(One, Result, then) O(One, Result, otherwise)) \
    X( 29, Ramp, Ramp, "ramp", Vector, Called, \
       O(One, Integer, base) O(One, Integer, stride) O(One, Index, lanes)) \
    X( 30, Broadcast, Broadcast, "broadcast", Vector, Called, \
       O(One, Value, value) O(One, Index, lanes)) \
    X( 33, Part, TuplePart, "part", Part, NotFlat, \
       O(One, Value, tuple) O(Number, Any, number)) \
    X( 35, Read, Read, "read", Element, NotFlat, \
       O(One, Array, array) O(Run, Index, coordinates)) \
    X( 36, Load, Load, "load", Loaded, Called | OnlyFlat, \
       O(One, Array, array) O(One, Index, position) O(One, Bool, predicate)) \
    X( 59, Window, Window, "window", Nothing, NotFlat, \
       O(One, Array, array) O(RangeRun, Index, region)) \
    X( 60, FlatWindow, FlatWindow, "window", Nothing, OnlyFlat, \
       O(One, Array, array) O(One, Index, position) O(Run, Index, dimensions)) \
    X( 41, Let, Let, "let", Statement, Binds, \
       O(One, Variable, variable) O(One, Value, value) O(One, Statement, body)) \
    X( 42, For, LoopOperands, "for", Statement, Binds, \
       O(One, Variable, variable) O(Range, Index, range) O(One, Attributes, attributes) O(One, Statement, body)) \
    X( 43, If, If, "if", Statement, Plain, \
       O(One, Bool, condition) O(One, Statement, then) O(One, Statement, otherwise)) \
    X( 44, Check, Check, "check", Statement, Named, \
       O(One, Bool, condition) O(Run, Index, values) O(Name, Any, message)) \
    X( 45, Define, DefineOperands, "define", Statement, Binds | OnlyArrays, \
       O(List, Variable, coordinates) O(One, Array, array) O(One, Any, value)) \
    X( 46, Realize, Realize, "realize", Statement, Binds | OnlyLoops, \
       O(One, Array, array) O(RangeList, Index, region) O(One, Attributes, attributes) O(One, Statement, body)) \
    X( 47, Produce, ProduceOperands, "produce", Statement, Binds | OnlyLoops, \
       O(RangeList, Variable, variables) O(One, Array, array) O(RangeList, Index, region) O(One, Statement, body)) \
    X( 48, Consume, Consume, "consume", Statement, OnlyLoops, \
       O(One, Array, array) O(One, Statement, body)) \
    X( 49, Provide, ProvideOperands, "provide", Statement, NotFlat, \
       O(One, Array, array) O(List, Index, coordinates) O(One, Value, value)) \
    X( 50, Allocate, Allocate, "allocate", Statement, Binds | OnlyFlat, \
       O(One, Array, array) O(List, Index, extents) O(One, Attributes, attributes) O(One, Statement, body)) \
    X( 51, Store, Store, "store", Statement, OnlyFlat, \
       O(One, Array, array) O(One, Index, position) O(One, Value, value) O(One, Bool, predicate)) \
    X( 52, Prefetch, Prefetch, "prefetch", Statement, Plain, \
       O(One, Value, element)) \
    X( 53, Atomic, Atomic, "atomic", Statement, Plain, \
       O(One, Statement, body)) \
    X( 76, Checked, Checked, "checked", Statement, Rare | OnlyLoops, \
       O(One, Statement, body)) \
    X( 54, Fork, Fork, "fork", Statement, NotArrays, \
       O(One, Statement, first) O(One, Statement, second)) \
    X( 55, Semaphore, Semaphore, "semaphore", Statement, Binds | NotArrays, \
       O(One, Variable, variable) O(One, Index, permits) O(One, Attributes, attributes) O(One, Statement, body)) \
    X( 56, Acquire, Acquire, "acquire", Statement, NotArrays, \
       O(One, Variable, semaphore) O(One, Index, permits) O(One, Statement, body)) \
    X( 57, Release, Release, "release", Statement, NotArrays, \
       O(One, Variable, semaphore) O(One, Index, permits)) \
    X( 61, Substitute, Substitute, "substitute", Statement, Binds | OnlyInRules, \
       O(One, Variable, variable) O(One, Value, value) O(One, Statement, body)) \
    X(124, Disjoint, Disjoint, "disjoint", Truth, Called | Rare | OnlyInRules | Hideable, \
       O(One, Any, first) O(One, Any, second)) \
    X(112, Uses, Uses, "uses", Truth, Called | Rare | OnlyInRules, \
       O(One, Any, subject) O(One, Any, variable))

// Array operations, whose views core/ir/arrays.h makes; docs/arrays.md gives their meaning.
#define PLEAT_ARRAY_NODES(X, O) \
    X( 77, Whole, Whole, "array", Layout, ArrayOp | View, \
       O(One, Array, variable) O(Run, Index, sizes)) \
    X( 78, Lambda, Lambda, "function", Layout, ArrayOp, \
       O(List, Any, parameters) O(One, Any, body)) \
    X( 80, Bind, Bind, "let", Statement, ArrayOp, \
       O(List, Any, binders) O(One, Any, value)) \
    X( 81, Emit, EmitOp, "output", Statement, ArrayOp, \
       O(One, Variable, output) O(Run, Any, parts)) \
    X( 82, Apply, Apply, "call", Layout, ArrayOp, \
       O(One, Any, function) O(Run, Any, arguments)) \
    X( 83, Length, Length, "length", Layout, ArrayOp, \
       O(One, Array, array) O(One, Dimension, dimension)) \
    X( 84, Iota, Iota, "iota", Layout, ArrayOp | View, \
       O(One, Index, size)) \
    X( 85, Replicate, Replicate, "replicate", Layout, ArrayOp | View, \
       O(One, Index, size) O(One, Any, value)) \
    X( 86, Transpose, Transpose, "transpose", Layout, ArrayOp | View, \
       O(One, Array, array)) \
    X( 87, Reshape, Reshape, "reshape", Layout, ArrayOp | View, \
       O(One, Array, array) O(Run, Index, sizes)) \
    X( 88, Slice, Slice, "slice", Layout, ArrayOp | View, \
       O(One, Array, array) O(One, Dimension, dimension) O(Range, Index, range)) \
    X( 89, At, At, "row", Layout, ArrayOp | View, \
       O(One, Array, array) O(One, Dimension, dimension) O(One, Index, index)) \
    X( 90, Map, Map, "map", Layout, ArrayOp | Soac | TakesFunction, \
       O(One, Any, function) O(Run, Array, arrays)) \
    X( 91, Reduce, Reduce, "reduce", Layout, ArrayOp | Soac | TakesFunction, \
       O(One, Any, function) O(List, Any, neutral) O(List, Array, arrays)) \
    X( 92, Scan, Scan, "scan", Layout, ArrayOp | Soac | TakesFunction, \
       O(One, Any, function) O(List, Any, neutral) O(List, Array, arrays)) \
    X( 93, Filter, Filter, "filter", Layout, ArrayOp | Soac | TakesFunction, \
       O(One, Any, function) O(Run, Array, arrays)) \
    X( 94, Scatter, Scatter, "scatter", Layout, ArrayOp | Soac, \
       O(One, Array, array) O(One, Array, indices) O(One, Array, values)) \
    X( 95, Hist, Hist, "hist", Layout, ArrayOp | Soac | TakesFunction, \
       O(One, Any, function) O(List, Any, neutral) O(List, Array, arrays) O(One, Index, bins) O(One, Array, indices)) \
    X( 96, Sweep, SweepOp, "sweep", Layout, ArrayOp | Soac, \
       O(One, Any, function) O(One, Index, width)) \
    X( 97, With, With, "with", Layout, ArrayOp, \
       O(One, Array, array) O(List, Index, indices) O(One, Any, value)) \
    X( 98, Branch, Branch, "if", Layout, ArrayOp, \
       O(One, Bool, condition) O(One, Any, then) O(One, Any, otherwise)) \
    X( 99, Repeat, Repeat, "loop", Layout, ArrayOp, \
       O(One, Any, function) O(List, Any, initial) O(Range, Index, range)) \
    X(100, Accumulate, Accumulate, "accumulate", Layout, ArrayOp, \
       O(One, Any, function) O(One, Array, array)) \
    X(101, AddInto, AddInto, "+=", Statement, ArrayOp, \
       O(One, Array, array) O(List, Index, indices) O(One, Any, value)) \
    X(125, PutInto, PutInto, "=", Statement, ArrayOp, \
       O(One, Array, array) O(List, Index, indices) O(One, Any, value)) \
    X(102, Higher, Higher, "operator", Layout, ArrayOp | Named, \
       O(One, Any, function) O(Run, Any, arguments) O(Name, Any, name)) \
    X(103, Running, Running, "running", Layout, ArrayOp, \
       O(One, Any, function) O(List, Any, neutral) O(List, Any, values)) \
    X(104, Each, Each, "each", Nothing, ArrayOp | Sink, \
       O(One, Any, value)) \
    X(105, Total, Total, "total", Nothing, ArrayOp | Sink, \
       O(One, Any, function) O(List, Any, neutral) O(List, Any, values)) \
    X(106, Kept, Kept, "kept", Nothing, ArrayOp | Sink, \
       O(One, Bool, condition) O(Run, Any, values)) \
    X(107, Scattered, Scattered, "scattered", Nothing, ArrayOp | Sink, \
       O(One, Array, array) O(One, Index, index) O(One, Any, value)) \
    X(108, Binned, Binned, "binned", Nothing, ArrayOp | Sink, \
       O(One, Any, function) O(List, Any, neutral) O(List, Any, values) O(One, Index, bins) O(One, Index, index))

// clang-format on
