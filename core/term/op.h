// What the table in operators.h says about each operator.
#pragma once

#include <array>
#include <optional>
#include <stdexcept>
#include <string_view>

#include "core/term/operators.h"
#include "core/term/type.h"

namespace pleat {

enum class Notation : uint8_t { Infix, Prefix, Call, Own };

// How the type of a node follows from its operands.
enum class Typing : uint8_t {
    Same,       // Operands and result share a type.
    Compare,    // Operands share a type, and the result is a bool of as many lanes.
    Test,       // A bool for each lane of its one operand.
    Choice,     // That of the last operand.
    Vector,     // The element of the first operand, in as many lanes as the last says.
    Element,    // An element of the array.
    Loaded,     // An element of the array for each lane of the position.
    Part,       // That part of the tuple.
    Truth,      // One bool.
    Statement,  // No value, but an effect.
    Nothing,    // It is only ever a piece of another node.
    Layout,     // By the shapes of its arrays; see `layouts_of`.
    Given,      // Whoever makes the node says.
};

// What an operand must be.
enum class Sort : uint8_t {
    Any,
    Value,   // A scalar, vector or tuple.
    Result,  // Of the node's own type.
    Bool,
    Index,
    Integer,
    Dimension,  // A constant index.
    Variable,
    Array,
    Attributes,
    Statement,
};

// How a named operand lies in its node.
enum class Packing : uint8_t {
    One,
    Range,      // Two operands: a begin and an end.
    Run,        // As many operands as the others leave.
    RangeRun,   // A run of begins and ends.
    List,       // One operand, which is a list.
    RangeList,  // A list of begins and ends.
    Name,       // No operand, but the payload as a symbol.
    Number,     // No operand, but the payload.
};

constexpr size_t operands_taken(Packing packing) {
    if (packing == Packing::Range) return 2;
    return packing == Packing::One || packing == Packing::List || packing == Packing::RangeList;
}

namespace trait {
enum Trait : uint32_t {
    Plain = 0,
    Commutes = 1 << 0,
    Associates = 1 << 1,      // On every type but the floats.
    Overflows = 1 << 2,       // On an `index`, it is not computed ahead of a branch.
    Lanewise = 1 << 3,        // `compute` gives it from the values of its operands.
    Transcendental = 1 << 4,  // The prover knows only that it is a function.
    Called = 1 << 5,          // Written as a call.
    Named = 1 << 6,           // The payload is a symbol.
    Binds = 1 << 7,           // The first operand holds variables, whose scope is the last.
    Rare = 1 << 8,            // Shares its bit of an `OpMask`.
    NotArrays = 1 << 9,       // The levels at which it has no place.
    NotLoops = 1 << 10,
    NotFlat = 1 << 11,
    OnlyArrays = NotLoops | NotFlat,
    OnlyLoops = NotArrays | NotFlat,
    OnlyFlat = NotArrays | NotLoops,
    OnlyInRules = NotArrays | NotLoops | NotFlat,
    ArrayOp = 1 << 12 | OnlyArrays,
    View = 1 << 13,           // Shows the elements of an array, and computes none.
    Soac = 1 << 14,           // Loops over an array.
    TakesFunction = 1 << 15,  // Its first operand is a function of the elements.
    Sink = 1 << 16,           // Says where the values of a sweep go.
    Hideable = 1 << 17,       // A user's operator, guard or function may take its name.
};
}  // namespace trait

#define PLEAT_OPERATORS(ARITHMETIC, SIMPLE, VIEWED, O) \
    PLEAT_ARITHMETIC(ARITHMETIC)                       \
    PLEAT_SIMPLE_NODES(SIMPLE, O) PLEAT_NODES(VIEWED, O) PLEAT_ARRAY_NODES(VIEWED, O)

enum class Op : uint8_t {
#define PLEAT_ENUMERATOR(number, name, ...) name = (number),
    PLEAT_OPERATORS(PLEAT_ENUMERATOR, PLEAT_ENUMERATOR, PLEAT_ENUMERATOR, )
#undef PLEAT_ENUMERATOR
};

// A set of operators in one word. The array operations share a bit, and so do the rare ones.
using OpMask = uint64_t;

struct OperandInfo {
    std::string_view name{};
    Packing packing = Packing::Number;
    Sort sort = Sort::Any;
};

struct OpInfo {
    Op op{};
    std::string_view enumerator{};
    std::string_view spelling{};
    Notation notation = Notation::Own;
    int precedence = 0;
    int arity = 0;  // Or -1, if it has a run of operands.
    Typing typing = Typing::Given;
    ElemSet operands = scalars;
    uint32_t traits = 0;
    std::array<OperandInfo, 6> named{};  // Empty for arithmetic. The rest have no name.
    size_t fixed_operands = 0;           // Those outside the run.
    OpMask bit = 0;

    constexpr bool has(trait::Trait wanted) const { return (traits & wanted) == wanted; }
};

inline constexpr ElemSet only_bool{Elem::Bool};
inline constexpr ElemSet only_index{Elem::Index};

namespace trait {

constexpr OpInfo node_row(Op op, std::string_view enumerator, std::string_view spelling,
                          Typing typing, uint32_t traits, std::array<OperandInfo, 6> named) {
    OpInfo row{op, enumerator, spelling, Notation::Own, 0, 0, typing, scalars, traits, named};
    if (row.has(Called)) row.notation = Notation::Call;
    if (typing == Typing::Truth) row.operands = only_bool;
    if (named.front().sort == Sort::Integer) row.operands = integers;
    if (typing == Typing::Test) row.operands = only_index;
    for (const OperandInfo& each : named) {
        row.fixed_operands += operands_taken(each.packing);
        if (each.packing == Packing::Run || each.packing == Packing::RangeRun) row.arity = -1;
    }
    if (row.arity == 0) row.arity = static_cast<int>(row.fixed_operands);
    return row;
}

constexpr auto tabulate() {
    // clang-format off
#define PLEAT_ARITHMETIC_ROW(number, name, spelling, notation, precedence, arity, typing, types, traits) \
    OpInfo{Op::name, #name, spelling, Notation::notation, precedence, arity, Typing::typing, types, Lanewise | (traits)},
#define PLEAT_SIMPLE_ROW(number, name, spelling, typing, traits, ...) \
    node_row(Op::name, #name, spelling, Typing::typing, traits, {__VA_ARGS__}),
#define PLEAT_VIEWED_ROW(number, name, view, ...) PLEAT_SIMPLE_ROW(number, name, __VA_ARGS__)
#define PLEAT_OPERAND(packing, sort, name) OperandInfo{#name, Packing::packing, Sort::sort},
    const OpInfo rows[]{PLEAT_OPERATORS(PLEAT_ARITHMETIC_ROW, PLEAT_SIMPLE_ROW, PLEAT_VIEWED_ROW, PLEAT_OPERAND)};
    // clang-format on
    std::array<OpInfo, sizeof(rows) / sizeof(OpInfo)> table;
    constexpr OpMask arrays = OpMask{1} << 62;
    OpMask next = 1;
    for (const OpInfo& row : rows) {
        OpInfo& place = table.at(static_cast<size_t>(row.op));
        if (place.bit != 0) throw std::logic_error("two operators have one number");
        place = row;
        place.bit = row.has(ArrayOp) ? arrays : (row.has(Rare) ? arrays << 1 : next);
        if (row.has(ArrayOp) || row.has(Rare)) continue;
        if (next == arrays) throw std::logic_error("no bit is left: call an operator Rare");
        next <<= 1;
    }
    return table;
}

}  // namespace trait

inline constexpr std::array op_table = trait::tabulate();

constexpr const OpInfo& info(Op op) {
    return op_table[static_cast<size_t>(op)];
}
constexpr OpMask bit(Op op) {
    return info(op).bit;
}
constexpr bool binds(Op op) {
    return info(op).has(trait::Binds);
}
constexpr bool commutes(Op op) {
    return info(op).has(trait::Commutes);
}
constexpr bool associates(Op op, Elem elem) {
    return info(op).has(trait::Associates) && !floats.has(elem);
}
constexpr bool is_comparison(Op op) {
    return info(op).typing == Typing::Compare;
}
// Whether all its operands have one type.
constexpr bool is_arithmetic(Op op) {
    return info(op).typing == Typing::Same || is_comparison(op);
}
constexpr bool is_lanewise(Op op) {
    return info(op).has(trait::Lanewise);
}
constexpr bool is_transcendental(Op op) {
    return info(op).has(trait::Transcendental);
}
constexpr bool is_array_op(Op op) {
    return info(op).has(trait::ArrayOp);
}

// Where the operand of that name starts, for code that sees operands one by one.
consteval size_t position_of(Op op, std::string_view name) {
    size_t position = 0;
    for (const OperandInfo& each : info(op).named) {
        if (each.name == name) return position;
        position += operands_taken(each.packing);
    }
    throw std::logic_error("the operator has no such operand");
}

constexpr std::optional<Op> op_spelled(std::string_view spelling, Notation notation) {
    for (const OpInfo& row : op_table) {
        if (row.notation == notation && row.spelling == spelling) return row.op;
    }
    return std::nullopt;
}

}  // namespace pleat
