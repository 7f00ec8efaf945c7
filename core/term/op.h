// The operator table: the one place that gives each operator its name, typing and algebra.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "core/term/type.h"

namespace pleat {

enum class Notation : uint8_t { Infix, Prefix, Call, Own };

enum class Typing : uint8_t {
    Same,     // Operands and result share a type.
    Compare,  // Operands share a type, and the result is a bool of as many lanes.
    Own,
};

enum class Algebra : uint8_t {
    Plain,
    Commutes,
    Associates,  // Commutes, and on every type but the floats also associates.
    Binds,       // The first operand holds variables, whose scope is the last operand.
};

// X(enumerator, spelling, notation, precedence, arity, typing, operand types, algebra)
// An arity of -1 is any. docs/ir.md lists the operands of the statements, and
// core/ir/arrays.h those of the array operations.
// clang-format off
#define PLEAT_OPERATORS(X) \
    X(Const,      "constant",   Own,    0,   0, Own,     scalars,    Plain)      \
    X(Var,        "variable",   Own,    0,   0, Own,     scalars,    Plain)      \
    X(Or,         "||",         Infix,  1,   2, Same,    only_bool,  Associates) \
    X(And,        "&&",         Infix,  2,   2, Same,    only_bool,  Associates) \
    X(Eq,         "==",         Infix,  3,   2, Compare, scalars,    Commutes)   \
    X(Ne,         "!=",         Infix,  3,   2, Compare, scalars,    Commutes)   \
    X(Lt,         "<",          Infix,  3,   2, Compare, numbers,    Plain)      \
    X(Le,         "<=",         Infix,  3,   2, Compare, numbers,    Plain)      \
    X(BitOr,      "|",          Infix,  4,   2, Same,    sized_ints, Commutes)   \
    X(BitXor,     "^",          Infix,  5,   2, Same,    sized_ints, Commutes)   \
    X(BitAnd,     "&",          Infix,  6,   2, Same,    sized_ints, Commutes)   \
    X(Shl,        "<<",         Infix,  7,   2, Same,    sized_ints, Plain)      \
    X(Shr,        ">>",         Infix,  7,   2, Same,    sized_ints, Plain)      \
    X(Add,        "+",          Infix,  8,   2, Same,    numbers,    Associates) \
    X(Sub,        "-",          Infix,  8,   2, Same,    numbers,    Plain)      \
    X(Mul,        "*",          Infix,  9,   2, Same,    numbers,    Commutes)   \
    X(Div,        "/",          Infix,  9,   2, Same,    numbers,    Plain)      \
    X(Mod,        "%",          Infix,  9,   2, Same,    integers,   Plain)      \
    X(Neg,        "-",          Prefix, 10,  1, Same,    numbers,    Plain)      \
    X(Not,        "!",          Prefix, 10,  1, Same,    only_bool,  Plain)      \
    X(BitNot,     "~",          Prefix, 10,  1, Same,    sized_ints, Plain)      \
    X(Min,        "min",        Call,   0,   2, Same,    numbers,    Associates) \
    X(Max,        "max",        Call,   0,   2, Same,    numbers,    Associates) \
    X(Abs,        "abs",        Call,   0,   1, Same,    numbers,    Plain)      \
    X(Popcount,   "popcount",   Call,   0,   1, Same,    sized_ints, Plain)      \
    X(TDiv,       "tdiv",       Call,   0,   2, Same,    integers,   Plain)      \
    X(TRem,       "trem",       Call,   0,   2, Same,    integers,   Plain)      \
    X(Select,     "select",     Call,   0,   3, Own,     scalars,    Plain)      \
    X(Cast,       "cast",       Own,    0,   1, Own,     scalars,    Plain)      \
    X(Ramp,       "ramp",       Call,   0,   3, Own,     integers,   Plain)      \
    X(Broadcast,  "broadcast",  Call,   0,   2, Own,     scalars,    Plain)      \
    X(Declared,   "op",         Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Tuple,      "tuple",      Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Part,       "part",       Own,    0,   1, Own,     scalars,    Plain)      \
    X(Undef,      "undef",      Own,    0,   0, Own,     scalars,    Plain)      \
    X(Read,       "read",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Load,       "load",       Call,   0,   3, Own,     scalars,    Plain)      \
    X(List,       "list",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Attribute,  "attribute",  Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Label,      "label",      Own,    0,   0, Own,     scalars,    Plain)      \
    X(Block,      "block",      Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Let,        "let",        Own,    0,   3, Own,     scalars,    Binds)      \
    X(For,        "for",        Own,    0,   5, Own,     scalars,    Binds)      \
    X(If,         "if",         Own,    0,   3, Own,     scalars,    Plain)      \
    X(Check,      "check",      Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Define,     "define",     Own,    0,   3, Own,     scalars,    Binds)      \
    X(Realize,    "realize",    Own,    0,   4, Own,     scalars,    Binds)      \
    X(Produce,    "produce",    Own,    0,   4, Own,     scalars,    Binds)      \
    X(Consume,    "consume",    Own,    0,   2, Own,     scalars,    Plain)      \
    X(Provide,    "provide",    Own,    0,   3, Own,     scalars,    Plain)      \
    X(Allocate,   "allocate",   Own,    0,   4, Own,     scalars,    Binds)      \
    X(Store,      "store",      Own,    0,   4, Own,     scalars,    Plain)      \
    X(Prefetch,   "prefetch",   Own,    0,   1, Own,     scalars,    Plain)      \
    X(Atomic,     "atomic",     Own,    0,   1, Own,     scalars,    Plain)      \
    X(Fork,       "fork",       Own,    0,   2, Own,     scalars,    Plain)      \
    X(Semaphore,  "semaphore",  Own,    0,   4, Own,     scalars,    Binds)      \
    X(Acquire,    "acquire",    Own,    0,   3, Own,     scalars,    Plain)      \
    X(Release,    "release",    Own,    0,   2, Own,     scalars,    Plain)      \
    X(Extern,     "extern",     Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Window,     "window",     Own,    0,  -1, Own,     scalars,    Plain)      \
    X(FlatWindow, "window",     Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Substitute, "substitute", Own,    0,   3, Own,     scalars,    Binds)      \
    X(Sqrt,       "sqrt",       Call,   0,   1, Same,    floats,     Plain)      \
    X(Floor,      "floor",      Call,   0,   1, Same,    floats,     Plain)      \
    X(Ceil,       "ceil",       Call,   0,   1, Same,    floats,     Plain)      \
    X(Round,      "round",      Call,   0,   1, Same,    floats,     Plain)      \
    X(Trunc,      "trunc",      Call,   0,   1, Same,    floats,     Plain)      \
    X(Exp,        "exp",        Call,   0,   1, Same,    floats,     Plain)      \
    X(Log,        "log",        Call,   0,   1, Same,    floats,     Plain)      \
    X(Sin,        "sin",        Call,   0,   1, Same,    floats,     Plain)      \
    X(Cos,        "cos",        Call,   0,   1, Same,    floats,     Plain)      \
    X(Tan,        "tan",        Call,   0,   1, Same,    floats,     Plain)      \
    X(Tanh,       "tanh",       Call,   0,   1, Same,    floats,     Plain)      \
    X(Erf,        "erf",        Call,   0,   1, Same,    floats,     Plain)      \
    X(Pow,        "pow",        Call,   0,   2, Same,    floats,     Plain)      \
    X(Atan2,      "atan2",      Call,   0,   2, Same,    floats,     Plain)      \
    X(Checked,    "checked",    Own,    0,   1, Own,     scalars,    Plain)      \
    X(Whole,      "array",      Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Lambda,     "function",   Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Body,       "block",      Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Bind,       "let",        Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Emit,       "output",     Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Apply,      "call",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Length,     "length",     Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Iota,       "iota",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Replicate,  "replicate",  Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Transpose,  "transpose",  Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Reshape,    "reshape",    Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Slice,      "slice",      Own,    0,  -1, Own,     scalars,    Plain)      \
    X(At,         "row",        Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Map,        "map",        Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Reduce,     "reduce",     Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Scan,       "scan",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Filter,     "filter",     Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Scatter,    "scatter",    Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Hist,       "hist",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Sweep,      "sweep",      Own,    0,  -1, Own,     scalars,    Plain)      \
    X(With,       "with",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Branch,     "if",         Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Repeat,     "loop",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Accumulate, "accumulate", Own,    0,  -1, Own,     scalars,    Plain)      \
    X(AddInto,    "+=",         Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Higher,     "operator",   Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Running,    "running",    Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Each,       "each",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Total,      "total",      Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Kept,       "kept",       Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Scattered,  "scattered",  Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Binned,     "binned",     Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Fold,       "fold",       Call,   0,   1, Same,    scalars,    Plain)      \
    X(Known,      "known",      Call,   0,   1, Own,     only_bool,  Plain)      \
    X(Proved,     "proved",     Call,   0,   1, Own,     only_bool,  Plain)      \
    X(Uses,       "uses",       Call,   0,   2, Own,     scalars,    Plain)      \
    X(Guard,      "guard",      Own,    0,  -1, Own,     scalars,    Plain)      \
    X(Pure,       "pure",       Call,   0,   1, Own,     scalars,    Plain)
// clang-format on

enum class Op : uint8_t {
#define PLEAT_ENUMERATOR(name, ...) name,
    PLEAT_OPERATORS(PLEAT_ENUMERATOR)
#undef PLEAT_ENUMERATOR
};

struct OpInfo {
    std::string_view enumerator;
    std::string_view spelling;
    Notation notation;
    int precedence;
    int arity;
    Typing typing;
    ElemSet operands;
    Algebra algebra;
};

inline constexpr ElemSet only_bool{Elem::Bool};

inline constexpr std::array op_table{
#define PLEAT_ROW(name, spelling, notation, precedence, arity, typing, operands, algebra) \
    OpInfo{#name, spelling,       Notation::notation, precedence,                         \
           arity, Typing::typing, operands,           Algebra::algebra},
    PLEAT_OPERATORS(PLEAT_ROW)
#undef PLEAT_ROW
};

constexpr const OpInfo& info(Op op) {
    return op_table[static_cast<size_t>(op)];
}
constexpr bool binds(Op op) {
    return info(op).algebra == Algebra::Binds;
}
constexpr bool commutes(Op op) {
    return info(op).algebra == Algebra::Commutes || info(op).algebra == Algebra::Associates;
}
constexpr bool associates(Op op, Elem elem) {
    return info(op).algebra == Algebra::Associates && !floats.has(elem);
}

// Whether `apply` computes the operator, lane by lane, from the values of its operands.
constexpr bool is_lanewise(Op op) {
    return info(op).typing != Typing::Own || op == Op::Select || op == Op::Cast;
}

// The C library's functions, about which the prover knows only that they are functions.
constexpr bool is_transcendental(Op op) {
    return op >= Op::Exp && op <= Op::Atan2;
}

constexpr bool is_array_op(Op op) {
    return op >= Op::Whole && op <= Op::Binned;
}

// A set of operators in one word. The array operations share a bit, and so do the rarest others.
using OpMask = uint64_t;
constexpr OpMask bit(Op op) {
    const int number = static_cast<int>(op);
    return OpMask{1} << (number < 62 ? number : (is_array_op(op) ? 62 : 63));
}

constexpr std::optional<Op> op_spelled(std::string_view spelling, Notation notation) {
    for (size_t i = 0; i < op_table.size(); i++) {
        if (op_table[i].notation == notation && op_table[i].spelling == spelling) {
            return static_cast<Op>(i);
        }
    }
    return std::nullopt;
}

}  // namespace pleat
