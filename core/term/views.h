// For each operator with named operands, a struct with those names as its fields:
//
//   const Store store = Store::of(term);         if (const auto load = Load::match(term)) ...
//   Store{array, position, value, mask}.term()
//
// Runs and lists of operands point into the term. Only a region, which passes edit, is a copy.
#pragma once

#include <algorithm>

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

// The items of a list. They live in the context, whatever they were made from.
struct Items : Terms {
    Term list;  // May be null if there are none. In a rule, a variable may stand for them all.

    Items() = default;
    explicit Items(Term list) : Terms(list.operands()), list(list) {}
    Items(Terms items)
        : Items(items.empty() ? Items() : Items(pleat::list(items.front().context(), items))) {}
    Items(const std::vector<Term>& items) : Items(Terms(items)) {}
    Items(std::initializer_list<Term> items) : Items(Terms(items.begin(), items.size())) {}
    operator std::vector<Term>() const { return {begin(), end()}; }
    bool operator==(const Items& other) const { return std::ranges::equal(*this, other); }
};

template <Packing packing>
struct FieldType {
    using Type = Term;
};
// clang-format off
template <> struct FieldType<Packing::Range> { using Type = Range; };
template <> struct FieldType<Packing::Run> { using Type = Terms; };
template <> struct FieldType<Packing::RangeRun> { using Type = Region; };
template <> struct FieldType<Packing::List> { using Type = Items; };
template <> struct FieldType<Packing::RangeList> { using Type = Region; };
template <> struct FieldType<Packing::Name> { using Type = Symbol; };
template <> struct FieldType<Packing::Number> { using Type = size_t; };
// clang-format on
template <Packing packing>
using Field = typename FieldType<packing>::Type;

// Hands out a node's named operands, in order.
class Unpacker {
public:
    Unpacker(Term node, Op op) : node_(node), run_(node.arity() - info(op).fixed_operands) {}

    Terms take(Packing packing) {
        const bool is_run = packing == Packing::Run || packing == Packing::RangeRun;
        const Terms taken(node_.operands().data() + next_, is_run ? run_ : operands_taken(packing));
        next_ += taken.size();
        return taken;
    }

    template <Packing packing>
    Field<packing> field() {
        const Terms taken = take(packing);
        if constexpr (packing == Packing::One) return taken.front();
        if constexpr (packing == Packing::Range) return {taken.front(), taken.back()};
        if constexpr (packing == Packing::Run) return taken;
        if constexpr (packing == Packing::RangeRun) return region_of(taken);
        if constexpr (packing == Packing::List) return Items(taken.front());
        if constexpr (packing == Packing::RangeList) return region_of(taken.front().operands());
        if constexpr (packing == Packing::Name) return node_.symbol();
        if constexpr (packing == Packing::Number) return static_cast<size_t>(node_.payload());
    }

private:
    Term node_;
    size_t run_;
    size_t next_ = 0;
};

// Its inverse.
class Packer {
public:
    Packer() { operands_.reserve(8); }
    Packer& add(Packing, Term operand);
    Packer& add(Packing, Range range);
    Packer& add(Packing, Terms run);
    Packer& add(Packing, const Items& items);
    Packer& add(Packing packing, const Region& region);
    Packer& add(Packing, Symbol name);
    Packer& add(Packing, size_t number);
    Term finish(Op op, Term (*build)(Op, Terms, int64_t));

private:
    std::vector<Term> operands_;  // A null one is an empty list, for want of a context.
    int64_t payload_ = 0;
};

// clang-format off
#define PLEAT_FIELD(packing, sort, name) Field<Packing::packing> name{};  // NOLINT(*-parentheses)
#define PLEAT_VIEW(number, enumerator, View, spelling, typing, traits, ...) \
    struct View {                                                           \
        __VA_ARGS__                                                         \
        static View of(Term node);                                          \
        static std::optional<View> match(Term node) {                       \
            if (!node.is(Op::enumerator)) return std::nullopt;              \
            return of(node);                                                \
        }                                                                   \
        Term term() const;                                                  \
    };
#define PLEAT_UNPACK(packing, sort, name) unpacker.field<Packing::packing>(),
#define PLEAT_VIEW_OF(number, enumerator, View, spelling, typing, traits, ...) \
    inline View View::of(Term node) {                                          \
        Unpacker unpacker(node, Op::enumerator);                               \
        return {__VA_ARGS__};                                                  \
    }
#define PLEAT_PACK(packing, sort, name) .add(Packing::packing, name)
#define PLEAT_VIEW_TERM(number, enumerator, View, spelling, typing, traits, ...) \
    Term View::term() const { return Packer() __VA_ARGS__.finish(Op::enumerator, build_node); }

#define PLEAT_DECLARE_VIEWS(TABLE) TABLE(PLEAT_VIEW, PLEAT_FIELD) TABLE(PLEAT_VIEW_OF, PLEAT_UNPACK)
// In one source file. `build` gives a node its type.
#define PLEAT_DEFINE_VIEWS(TABLE, build)                        \
    constexpr Term (*build_node)(Op, Terms, int64_t) = (build); \
    TABLE(PLEAT_VIEW_TERM, PLEAT_PACK)
// clang-format on

PLEAT_DECLARE_VIEWS(PLEAT_NODES)

// The first operand of that sort, whatever the operator. Null if it has none.
Term operand_of_sort(Term node, Sort sort);
// What an access, a window, a definition, storage, `produce` or `consume` is of.
inline Term array_of(Term node) {
    return operand_of_sort(node, Sort::Array);
}
// Of a loop or of storage.
inline Term attributes_of(Term node) {
    return operand_of_sort(node, Sort::Attributes);
}
Term with_attributes(Term node, Term attributes);
// Of any statement that encloses just one.
inline Term body_of(Term statement) {
    return statement.last();
}
inline Term with_body(Term statement, Term body) {
    return with_operand(statement, statement.arity() - 1, body);
}

// The name of the first operand that is not as the table says, or empty.
std::string_view misfit_operand(Term node);

}  // namespace pleat
