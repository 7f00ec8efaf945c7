// Statements as terms: a constructor and a named view for each kind.
#pragma once

#include <set>
#include <string>

#include "core/term/build.h"

namespace pleat {

// From `begin` up to but not including `end`.
struct Range {
    Term begin;
    Term end;
    Term extent() const { return end - begin; }
    Term holds(Term value) const { return both(begin <= value, value < end); }
    bool operator==(const Range&) const = default;
};
using Region = std::vector<Range>;

Term list(Context& context, Terms items);
Term list(Context& context, const Region& region);
Region region_of(Terms bounds);

inline constexpr int max_unrolled = 1024;

// What a schedule says about a loop or about an array's storage.
enum class Attribute : uint8_t {
    Parallel,
    Vectorized,    // (lanes): the most iterations that the loop has.
    Unrolled,      // (copies): likewise.
    Tail,          // Has too few iterations to be worth optimising.
    Fold,          // (dimension, factor)
    FoldBackward,  // (dimension, factor)
    Folded,        // (dimension, factor): coordinates that far apart share a slot.
    Carries,       // (loop): values written in one iteration are read in later ones.
    Hoisted,       // (loop), or (root): where the memory is allocated.
    Stack,         // (elements), or (0) until that bound is found.
    Heap,
    PartOf,   // (array): holds a part of that tuple array.
    Alias,    // (array): may be the same memory as that array.
    Async,    // Its producer is to run beside its consumers.
    Ring,     // (slots): successive iterations are to take turns in that many copies.
    Bounded,  // Its region is given, and not inferred from its accesses, so those are checked.
    Scratch,  // Holds the compiler's own values, and no array of the program.
    Carry,    // Loads are to be carried between the loop's iterations, whatever that costs.
};

struct AttributeInfo {
    std::string_view name;
    size_t arity;
    bool of_loop = false;
};
inline constexpr std::array attribute_table{
    AttributeInfo{"parallel", 0, true}, AttributeInfo{"vectorized", 1, true},
    AttributeInfo{"unrolled", 1, true}, AttributeInfo{"tail", 0, true},
    AttributeInfo{"fold", 2},           AttributeInfo{"fold_backward", 2},
    AttributeInfo{"folded", 2},         AttributeInfo{"carries", 1},
    AttributeInfo{"hoisted", 1},        AttributeInfo{"stack", 1},
    AttributeInfo{"heap", 0},           AttributeInfo{"part_of", 1},
    AttributeInfo{"alias", 1},          AttributeInfo{"async", 0},
    AttributeInfo{"ring", 1},           AttributeInfo{"bounded", 0},
    AttributeInfo{"scratch", 0},        AttributeInfo{"carry", 0, true},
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
Term check(Term condition, const std::string& message, std::vector<Term> values = {});

Term read(Term array, Terms coordinates);
inline Terms coordinates_of(Term read) {
    return read.operands().subspan(1);
}

// A lane whose predicate is false touches no memory, and loads as zero.
Term load(Term array, Term position, Term predicate);
Term store(Term array, Term position, Term value, Term predicate);

// The part of an array that an extern function is handed.
Term window(Term array, const Region& region);
inline Region window_region(Term window) {
    return region_of(window.operands().subspan(1));
}

struct Loop {
    Term variable;
    Range range;
    Term attributes;
    Term body;

    static Loop of(Term loop) { return {loop[0], {loop[1], loop[2]}, loop[3], loop[4]}; }
    Term term() const;
    Term has(Attribute kind) const { return find_attribute(attributes, kind); }
    // Whether the iterations run one after another.
    bool is_serial() const { return !has(Attribute::Parallel) && !has(Attribute::Vectorized); }
};
Term serial_loop(Term variable, Range range, Term body);
// Outermost first.
Term serial_loops(Terms variables, const Region& region, Term body);

struct Provide {
    Term array;
    std::vector<Term> coordinates;
    Term value;

    static Provide of(Term provide);
    Term term() const;
    // The first dimension that has just this coordinate.
    size_t dimension_of(Term coordinate) const;
};

// A stage's value at all coordinates: an expression or an extern call. Or an update: loops around
// a `Provide`, run for all values of those of its coordinates that are plain variables.
struct Define {
    std::vector<Term> coordinates;
    Term array;
    Term value;

    static Define of(Term define);
    bool is_update() const { return value.is(Op::For) || value.is(Op::Provide); }
    // The assignment inside the loops of an update, or that which a first definition amounts to.
    Provide provide() const;
    Term term() const;
};

// Storage for a region of an array, while the body runs.
struct Realize {
    Term array;
    Region region;
    Term attributes;
    Term body;

    static Realize of(Term realize);
    Term term() const;
};

// Binds `variables` to `region`. The body leaves the array's final values in all of the region
// that those variables name, whatever it is, so a pass may ask for less.
struct Produce {
    Region variables;
    Term array;
    Region region;
    Term body;

    static Produce of(Term produce);
    Term term() const;
    // The body, with only the variables bound around it.
    Term as_lets() const;
};

// Storage for the product of `extents` elements, which loads and stores number from zero.
struct Allocate {
    Term array;
    std::vector<Term> extents;
    Term attributes;
    Term body;

    static Allocate of(Term allocate);
    Term term() const;
};

// The names of the arrays that may be the same memory as another, and of their parts.
std::set<std::string_view> aliased_arrays(Term statement);

}  // namespace pleat
