// Statements as terms: their attributes, builders, and what their views lack.
#pragma once

#include <set>
#include <string>

#include "core/term/views.h"

namespace pleat {

inline constexpr int max_unrolled = 1024;

// What a schedule says about a loop or about an array's storage; docs/ir.md gives their meaning.
// X(enumerator, name, whether of a loop, whether its argument is a name, arguments...)
// clang-format off
#define PLEAT_ATTRIBUTES(X) \
    X(Parallel,     "parallel",      true,  false, ) \
    X(Vectorized,   "vectorized",    true,  false, "lanes") \
    X(Unrolled,     "unrolled",      true,  false, "copies") \
    X(Tail,         "tail",          true,  false, ) \
    X(Fold,         "fold",          false, false, "dimension", "factor") \
    X(FoldBackward, "fold_backward", false, false, "dimension", "factor") \
    X(Folded,       "folded",        false, false, "dimension", "factor") \
    X(Carries,      "carries",       false, true,  "loop") \
    X(Hoisted,      "hoisted",       false, true,  "loop") \
    X(Stack,        "stack",         false, false, "elements") /* 0 until a bound is found. */ \
    X(Heap,         "heap",          false, false, ) \
    X(PartOf,       "part_of",       false, true,  "array") \
    X(Alias,        "alias",         false, true,  "array") \
    X(Async,        "async",         false, false, ) \
    X(Ring,         "ring",          false, false, "slots") \
    X(Bounded,      "bounded",       false, false, ) \
    X(Scratch,      "scratch",       false, false, ) \
    X(Carry,        "carry",         true,  false, )

enum class Attribute : uint8_t {
#define PLEAT_ENUMERATOR(kind, ...) kind,
    PLEAT_ATTRIBUTES(PLEAT_ENUMERATOR)
#undef PLEAT_ENUMERATOR
};

struct AttributeInfo {
    Attribute kind;
    std::string_view name;
    bool of_loop;
    bool takes_name;
    size_t arity;
};
inline constexpr std::array attribute_table{
#define PLEAT_ROW(kind, name, of_loop, takes_name, ...) \
    AttributeInfo{Attribute::kind, name, of_loop, takes_name, std::initializer_list<const char*>{__VA_ARGS__}.size()},
    PLEAT_ATTRIBUTES(PLEAT_ROW)
#undef PLEAT_ROW
};
// clang-format on
constexpr const AttributeInfo& info(Attribute kind) {
    return attribute_table[static_cast<size_t>(kind)];
}

// The arguments of any of the three folds. The one argument of another attribute is its
// `operand()`.
struct Folding {
    Term dimension;
    Term factor;

    static Folding of(Term attribute) { return {attribute.left(), attribute.right()}; }
};

Term attribute(Context& context, Attribute kind, std::initializer_list<Term> arguments = {});
inline Attribute kind_of(Term attribute) {
    return static_cast<Attribute>(attribute.payload());
}
// Null if the list has no such attribute.
Term find_attribute(Term attributes, Attribute kind);
Term appended(Term list, Term item);
Term without_attribute(Term attributes, Attribute kind);

// A name as an argument of an attribute. Unlike a variable, it need not be in scope.
Term label(Context& context, std::string_view name);

// An access, a window or a marker, but of another array.
Term with_array(Term node, Term array);

// Flattens inner blocks. A block of one statement is that statement, and an empty one does nothing.
Term block(Context& context, Terms statements);
inline Term block(std::initializer_list<Term> statements) {
    return block(statements.begin()->context(), Terms(statements.begin(), statements.size()));
}
// As `with_operands`, but a block takes in the blocks among them.
Term with_children(Term statement, Terms operands);
inline Term nothing(Context& context) {
    return block(context, {});
}
inline bool is_nothing(Term statement) {
    return statement.is(Op::Block) && statement.arity() == 0;
}
inline bool is_statement(Term term) {
    return term.elem() == Elem::Statement;
}

Term let(Term variable, Term value, Term body);
Term if_then(Term condition, Term then, Term otherwise = {});
Term consume(Term array, Term body);
Term atomic(Term body);
// Every access in the body is known to be in bounds.
Term checked(Term body);

// Runs both sides at once, and ends when both have.
Term fork_join(Term first, Term second);
// A semaphore's variable is no value: only `acquire` and `release` name it. A number of permits
// below zero counts as zero.
inline constexpr Type semaphore_type{Elem::None};
Term semaphore(Term variable, Term permits, Term body);
Term acquire(Term semaphore, Term permits, Term body);
Term release(Term semaphore, Term permits);
inline constexpr OpMask task_ops =
    bit(Op::Fork) | bit(Op::Semaphore) | bit(Op::Acquire) | bit(Op::Release);

// Stops the pipeline unless the condition holds in every lane. Each `{}` in the message shows one
// of the values, which are of type `index`.
Term check(Term condition, const std::string& message, const std::vector<Term>& values = {});

Term read(Term array, Terms coordinates);
inline Terms coordinates_of(Term read) {
    return Read::of(read).coordinates;
}

// A lane whose predicate is false touches no memory, and loads as zero.
Term load(Term array, Term position, Term predicate);
Term store(Term array, Term position, Term value, Term predicate);

// The part of an array that an extern function is handed.
Term window(Term array, const Region& region);
inline Region window_region(Term window) {
    return Window::of(window).region;
}

struct Loop : LoopOperands {
    static Loop of(Term loop) { return {LoopOperands::of(loop)}; }
    Term has(Attribute kind) const { return find_attribute(attributes, kind); }
    // Whether the iterations run one after another.
    bool is_serial() const { return !has(Attribute::Parallel) && !has(Attribute::Vectorized); }
    // The attribute that has it vectorised or unrolled, if any.
    Term copying() const {
        const Term vectorized = has(Attribute::Vectorized);
        return vectorized ? vectorized : has(Attribute::Unrolled);
    }
    // The number of lanes or copies, or 0 for a loop that will stay a loop.
    int64_t copies() const { return copying() ? copying().operand().payload() : 0; }
};
Term serial_loop(Term variable, Range range, Term body);
// Outermost first.
Term serial_loops(Terms variables, const Region& region, Term body);

struct Provide : ProvideOperands {
    static Provide of(Term provide) { return {ProvideOperands::of(provide)}; }
    // The first dimension that has just this coordinate.
    size_t dimension_of(Term coordinate) const;
};

// A stage's value at all coordinates: an expression or an extern call. Or an update: loops and
// tests around a `Provide`, run for all values of those of its coordinates that are plain
// variables.
struct Define : DefineOperands {
    static Define of(Term define) { return {DefineOperands::of(define)}; }
    bool is_update() const { return is_statement(value) && !value.is(Op::Extern); }
    // The assignment inside the loops of an update, or that which a first definition amounts to.
    Provide provide() const;
};

// Binds `variables` to `region`. The body leaves the array's final values in all of the region
// that those variables name, whatever it is, so a pass may ask for less.
struct Produce : ProduceOperands {
    static Produce of(Term produce) { return {ProduceOperands::of(produce)}; }
    // Each variable, with its value.
    std::vector<std::pair<Term, Term>> bindings() const;
    // The body, with only the variables bound around it.
    Term as_lets() const;
};

// The names of the arrays that may be the same memory as another, and of their parts.
std::set<std::string_view> aliased_arrays(Term statement);

}  // namespace pleat
