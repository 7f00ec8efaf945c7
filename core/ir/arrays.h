// Array expressions as terms; docs/arrays.md gives their meaning.
//
// A value is a scalar expression or one array. There are no tuples: an operation has several
// results instead. Every binder of a program has a name of its own, and a mention of an array
// carries its shape, so no function here needs a scope.
//
// A sweep is the combined form of the operations that loop. The results of its function are sinks,
// and its items may be scans (`Running`).
#pragma once

#include "core/ir/statement.h"
#include "core/term/traverse.h"

namespace pleat {

PLEAT_DECLARE_VIEWS(PLEAT_ARRAY_NODES)

using Values = std::vector<Term>;
using Shape = std::vector<Term>;

inline Values values_of(Terms terms) {
    return {terms.begin(), terms.end()};
}
inline size_t rank_of(Term value) {
    return value.type().is_array() ? static_cast<size_t>(value.type().rank) : 0;
}

struct Layout {
    Elem elem;
    Shape shape;

    Type type() const { return shape.empty() ? Type(elem) : Type(elem).array(shape.size()); }
};

// How many elements a filter keeps is its last result, and the size of the others. That size is
// null here.
std::vector<Layout> layouts_of(Term value);
// Of a value with one result.
inline Layout layout_of(Term value) {
    return layouts_of(value).front();
}
bool is_count(Term operation, size_t result);
Shape shape_of(Term value);
inline Term length_of(Term array) {
    return shape_of(array).front();
}
// With like terms collected, so that the size of `xs[i..i + 3]` does not mention `i`.
Term collected_size(Term size);

// With no sizes, the variable itself.
Term whole(Term variable, Terms shape);
inline Term variable_of(Term binder) {
    return binder.is(Op::Whole) ? Whole::of(binder).variable : binder;
}
// A binder for each result, around a variable that the caller makes.
Values binders_for(Term value, const std::function<Term(size_t result, Type type)>& variable);
// What to call a result that the text gives no name.
std::string_view result_name(Term value);

// Builds the node as given, with the type that its operands call for.
Term array_op(Op op, Terms operands, int64_t payload = 0);
inline Term array_op(Op op, std::initializer_list<Term> operands) {
    return array_op(op, Terms(operands.begin(), operands.size()));
}
// The row or element at an index of the first dimension.
Term row(Term array, Term index);
Term slice(Term array, Range range, size_t dimension = 0);
Term filled(const Shape& shape, Term value);
// The node with each operand changed, in order, and each item of a list. Dimensions stay.
Term with_each_operand(Term node, const std::function<Term(Term operand, Sort sort)>& change);

// A function that is only arithmetic is written out; any other stays an `Apply`.
Term applied(Term function, Terms arguments);

constexpr bool is_view(Op op) {
    return info(op).has(trait::View);
}
// What a view other than `Whole` or `Iota` is of.
inline Term source_of(Term view) {
    return view.is(Op::Replicate) ? Replicate::of(view).value : view.operands().front();
}
// The variable of the array whose elements a view shows. Null if it shows those of none.
Term array_under(Term view);

// Stops the pipeline unless `0 <= index < size`. `place` completes "the index ... ".
Term bounds_check(Term index, Term size, std::string_view place);

// Items, and the values that they lead to.
struct Body {
    std::vector<Term> items;
    Values results;

    static Body of(Term body);
    Term term(Context& context) const;
};

struct Function {
    Values parameters;
    Body body;

    static Function of(Term lambda);
    Term term(Context& context) const;
};

Term binding(Terms binders, Term value);
inline Term binding(Term binder, Term value) {
    return binding(Terms(&binder, 1), value);
}
// Empty for an item that is no `Bind`.
inline Terms binders_of(Term item) {
    return item.is(Op::Bind) ? Terms(Bind::of(item).binders) : Terms();
}
// Those, or the parameters of a function.
inline Terms names_made_by(Term term) {
    return term.is(Op::Lambda) ? Terms(Lambda::of(term).parameters) : binders_of(term);
}
inline Term value_of(Term bind) {
    return Bind::of(bind).value;
}
inline Term with_value(Term bind, Term value) {
    return with_operand(bind, position_of(Op::Bind, "value"), value);
}
inline bool binds_result_of(Term item, Op op) {
    return item.is(Op::Bind) && value_of(item).is(op);
}
template <typename View>
std::optional<View> bound_to(Term item) {
    return item.is(Op::Bind) ? View::match(value_of(item)) : std::nullopt;
}
// Null unless the item names an element of an array.
inline Term array_read_by(Term item) {
    return binds_result_of(item, Op::Read) ? Read::of(value_of(item)).array : Term();
}

// Of any operation that has a function.
inline Term function_of(Term operation) {
    return Apply::of(operation).function;
}
inline Term with_function(Term operation, Term function) {
    return with_operand(operation, position_of(Op::Apply, "function"), function);
}
// The variable of that function's first parameter. Null for any other operation.
Term first_parameter(Term operation);
// What the first parameter of a sweep or a loop counts through. Empty for any other operation.
std::optional<Range> counted_range(Term operation);

// What `Reduce`, `Scan`, `Hist`, `Total`, `Running` and `Binned` have in common.
struct Reduction {
    Op op;
    Term function;
    Items neutral;
    Items values;
    Term bins;  // Null, like the index, unless there is a table of totals.
    Term index;

    static Reduction of(Term operation);
    Term term() const;
};

// A sweep that a `Bind` names.
struct Sweep {
    struct Sink {
        Term term;
        Values binders;
    };
    Term index;
    Term width;
    std::vector<Term> items;
    std::vector<Sink> sinks;

    static Sweep of(Term item);
    Term item() const;
};

// Whether the first operand is a function of the elements.
constexpr bool takes_function(Op op) {
    return info(op).has(trait::TakesFunction);
}
// The arrays of which an operation itself makes a changed version.
Values updated_by(Term value);

// The accumulators that the term writes, but does not make.
Values open_accumulators(Term term);
inline bool has_effect(Term term) {
    return !open_accumulators(term).empty();
}

// The term with each of its scalar expressions changed. Binders and their sizes stay as they are.
Term with_scalars_changed(Term term, const std::function<Term(Term)>& change);

// How many operations loop over an array, at any depth.
size_t count_soacs(Term body);

}  // namespace pleat
