// Each view of <pleat/ir.h>, read from a term and written as one.
#include <fmt/format.h>

#include <algorithm>

#include "core/api/bridge.h"
#include "core/elaborate/verify.h"

namespace pleat::ir {
namespace {

constexpr std::array attribute_kinds{
#define PLEAT_PAIR(kind, ...) std::pair(Attribute::kind, pleat::Attribute::kind),
    PLEAT_ATTRIBUTES(PLEAT_PAIR)
#undef PLEAT_PAIR
};
using KindPair = decltype(attribute_kinds)::value_type;

// From terms.

Expr value(Term term) {
    return Access::expr(term);
}
Stmt statement(Term term) {
    return Bridge::statement(term);
}
Array array(Term term) {
    return Bridge::array(term);
}
Range range(pleat::Range range) {
    return {value(range.begin), value(range.end)};
}
Region region(const pleat::Region& region) {
    Region all;
    all.reserve(region.size());
    for (const pleat::Range each : region) all.push_back(range(each));
    return all;
}
Attributes attributes(Term list) {
    Attributes all;
    for (const Term each : list.operands()) {
        all.push_back(
            {std::ranges::find(attribute_kinds, kind_of(each), &KindPair::second)->first});
        if (info(kind_of(each)).takes_name) {
            all.back().name = each.operand().name();
        } else {
            all.back().arguments = expressions_of(each.operands());
        }
    }
    return all;
}

template <View T>
T view_of(Term term) {
    if constexpr (T::kind == Kind::Let) {
        const auto let = pleat::Let::of(term);
        return {value(let.variable), value(let.value), statement(let.body)};
    } else if constexpr (T::kind == Kind::Loop) {
        const auto loop = pleat::Loop::of(term);
        return {value(loop.variable), range(loop.range), statement(loop.body),
                attributes(loop.attributes)};
    } else if constexpr (T::kind == Kind::If) {
        const auto choice = pleat::If::of(term);
        return {value(choice.condition), statement(choice.then), statement(choice.otherwise)};
    } else if constexpr (T::kind == Kind::Check) {
        const auto check = pleat::Check::of(term);
        return {value(check.condition), std::string(term.name()), expressions_of(check.values)};
    } else if constexpr (T::kind == Kind::Realize) {
        const auto storage = pleat::Realize::of(term);
        return {array(storage.array), region(storage.region), statement(storage.body),
                attributes(storage.attributes)};
    } else if constexpr (T::kind == Kind::Produce) {
        const auto produce = pleat::Produce::of(term);
        return {array(produce.array), region(produce.variables), region(produce.region),
                statement(produce.body)};
    } else if constexpr (T::kind == Kind::Consume) {
        return {array(array_of(term)), statement(body_of(term))};
    } else if constexpr (T::kind == Kind::Provide) {
        const auto provide = pleat::Provide::of(term);
        return {array(provide.array), expressions_of(provide.coordinates), value(provide.value)};
    } else if constexpr (T::kind == Kind::Allocate) {
        const auto memory = pleat::Allocate::of(term);
        return {array(memory.array), expressions_of(memory.extents), statement(memory.body),
                attributes(memory.attributes)};
    } else if constexpr (T::kind == Kind::Store) {
        const auto store = pleat::Store::of(term);
        return {array(store.array), value(store.position), value(store.value),
                value(store.predicate)};
    } else if constexpr (T::kind == Kind::Prefetch) {
        return {value(pleat::Prefetch::of(term).element)};
    } else if constexpr (T::kind == Kind::Fork) {
        const auto fork = pleat::Fork::of(term);
        return {statement(fork.first), statement(fork.second)};
    } else if constexpr (T::kind == Kind::Semaphore) {
        const auto scope = pleat::Semaphore::of(term);
        return {std::string(scope.variable.name()), value(scope.permits), statement(scope.body)};
    } else if constexpr (T::kind == Kind::Acquire) {
        const auto acquire = pleat::Acquire::of(term);
        return {std::string(acquire.semaphore.name()), value(acquire.permits),
                statement(acquire.body)};
    } else if constexpr (T::kind == Kind::Release) {
        const auto release = pleat::Release::of(term);
        return {std::string(release.semaphore.name()), value(release.permits)};
    } else {
        return {statement(body_of(term))};
    }
}

// To terms, which must all be of one context.
class Writer {
public:
    explicit Writer(Context& context) : context_(context) {}

    Term operator()(const Block& view) const { return block(context_, all(view.statements)); }
    Term operator()(const Let& view) const {
        return let(variable(view.variable), of(view.value), of(view.body));
    }
    Term operator()(const Loop& view) const {
        return pleat::Loop{variable(view.variable), of(view.range), of(view.attributes, true),
                           of(view.body)}
            .term();
    }
    Term operator()(const If& view) const {
        if (of(view.condition).type().is_vector())
            throw Error("type clash: the condition of a branch is one bool");
        return if_then(of(view.condition), of(view.then), of(view.otherwise));
    }
    Term operator()(const Check& view) const {
        size_t places = 0;
        for (size_t at = 0; (at = view.message.find("{}", at)) != std::string::npos; at += 2)
            places++;
        if (places != view.values.size())
            throw Error("the message of a check needs one {} for each value");
        return check(of(view.condition), view.message, indices(view.values));
    }
    Term operator()(const Realize& view) const {
        return pleat::Realize{ranked(view.array, view.region.size()), of(view.region),
                              of(view.attributes, false), of(view.body)}
            .term();
    }
    Term operator()(const Produce& view) const {
        ranked(view.array, view.variables.size());
        return pleat::Produce{{of(view.variables), ranked(view.array, view.region.size()),
                               of(view.region), of(view.body)}}
            .term();
    }
    Term operator()(const Consume& view) const { return consume(of(view.array), of(view.body)); }
    Term operator()(const Provide& view) const {
        return pleat::Provide{ranked(view.array, view.coordinates.size()),
                              indices(view.coordinates), of(view.value)}
            .term();
    }
    Term operator()(const Allocate& view) const {
        return pleat::Allocate{ranked(view.array, view.extents.size()), indices(view.extents),
                               of(view.attributes, false), of(view.body)}
            .term();
    }
    Term operator()(const Store& view) const {
        return store(of(view.array), of(view.position), of(view.value), of(view.predicate));
    }
    Term operator()(const Prefetch& view) const { return pleat::Prefetch{of(view.element)}.term(); }
    Term operator()(const Checked& view) const { return checked(of(view.body)); }
    Term operator()(const Atomic& view) const { return atomic(of(view.body)); }
    Term operator()(const Fork& view) const { return fork_join(of(view.first), of(view.second)); }
    Term operator()(const Semaphore& view) const {
        return semaphore(semaphore_named(view.name), index(view.permits), of(view.body));
    }
    Term operator()(const Acquire& view) const {
        return acquire(semaphore_named(view.semaphore), index(view.permits), of(view.body));
    }
    Term operator()(const Release& view) const {
        return release(semaphore_named(view.semaphore), index(view.permits));
    }

private:
    Term of(Expr part) const { return Bridge::term(part, context_); }
    Term of(Stmt part) const { return Bridge::term(part, context_); }
    Term of(Array part) const { return Bridge::term(part, context_); }
    Term variable(Expr part) const {
        if (of(part).is(Op::Var)) return of(part);
        throw Error(fmt::format("a loop or a let binds a variable, not {}", part.str()));
    }
    Term index(Expr part) const { return checked_index(part, context_, "a bound or coordinate"); }
    pleat::Range of(Range range) const { return {index(range.begin), index(range.end)}; }

    template <typename Part, typename Convert>
    static auto each_of(const std::vector<Part>& parts, Convert convert) {
        std::vector<std::invoke_result_t<Convert, Part>> converted(parts.size());
        std::ranges::transform(parts, converted.begin(), convert);
        return converted;
    }
    pleat::Region of(const Region& region) const {
        return each_of(region, [&](Range each) { return of(each); });
    }
    std::vector<Term> all(const std::vector<Stmt>& statements) const {
        return each_of(statements, [&](Stmt each) { return of(each); });
    }
    std::vector<Term> indices(const std::vector<Expr>& values) const {
        return each_of(values, [&](Expr each) { return index(each); });
    }

    Term ranked(Array array, size_t rank) const {
        if (rank == array.rank()) return of(array);
        throw Error(
            fmt::format("'{}' has {} dimensions, not {}", array.name(), array.rank(), rank));
    }

    Term semaphore_named(const std::string& name) const {
        require_name(context_, name);
        return context_.variable(name, semaphore_type);
    }

    Term of(const Attributes& attributes, bool of_loop) const {
        return list(
            context_, each_of(attributes, [&](const Attribute& each) {
                const auto* pair = std::ranges::find(attribute_kinds, each.kind, &KindPair::first);
                if (pair == attribute_kinds.end()) throw Error("an attribute is of no known kind");
                const AttributeInfo& row = info(pair->second);
                std::vector<Term> arguments = indices(each.arguments);
                if (!each.name.empty()) {
                    require_name(context_, each.name);
                    arguments.push_back(label(context_, each.name));
                }
                if (row.of_loop != of_loop)
                    throw Error(fmt::format("'{}' is not an attribute of {}", row.name,
                                            of_loop ? "a loop" : "storage"));
                if (arguments.size() != row.arity || row.takes_name == each.name.empty())
                    throw Error(fmt::format(
                        "the attribute '{}' takes {}", row.name,
                        row.takes_name ? "just a name" : fmt::format("{} arguments", row.arity)));
                return with_operands(attribute(context_, row.kind), arguments);
            }));
    }

    Context& context_;
};

// A term that shows the view's context. Null if it holds only empty blocks.
template <View T>
Term some_part(const T& view) {
    if constexpr (requires { view.array; }) {
        return Bridge::term(view.array);
    } else if constexpr (requires { view.variable; }) {
        return Access::term(view.variable);
    } else if constexpr (requires { view.condition; }) {
        return Access::term(view.condition);
    } else if constexpr (requires { view.permits; }) {
        return Access::term(view.permits);
    } else if constexpr (requires { view.element; }) {
        return Access::term(view.element);
    } else if constexpr (requires { view.body; }) {
        return Bridge::term(view.body);
    } else if constexpr (requires { view.first; }) {
        return Bridge::term(view.first.empty() ? view.second : view.first);
    } else {
        const auto found = std::ranges::find(view.statements, false, &Stmt::empty);
        return found == view.statements.end() ? Term() : Bridge::term(*found);
    }
}

}  // namespace

template <typename T>
Stmt Stmt::written(const T& view) {
    const Term part = some_part(view);
    if (!part) return {};
    const Term term = Writer(part.context())(view);
    verify_node(term);
    return Bridge::statement(term);
}

template <typename T>
std::optional<T> Stmt::viewed() const {
    if (kind() != T::kind) return std::nullopt;
    if constexpr (T::kind == Kind::Block) {
        return Block{children()};
    } else {
        return view_of<T>(Term(node_));
    }
}

// clang-format off
#define PLEAT_INSTANCE(T) template Stmt Stmt::written(const T&); template std::optional<T> Stmt::viewed<T>() const;
PLEAT_INSTANCE(Block) PLEAT_INSTANCE(Let) PLEAT_INSTANCE(Loop) PLEAT_INSTANCE(If)
PLEAT_INSTANCE(Check) PLEAT_INSTANCE(Realize) PLEAT_INSTANCE(Produce) PLEAT_INSTANCE(Consume)
PLEAT_INSTANCE(Provide) PLEAT_INSTANCE(Allocate) PLEAT_INSTANCE(Store) PLEAT_INSTANCE(Prefetch)
PLEAT_INSTANCE(Checked) PLEAT_INSTANCE(Atomic) PLEAT_INSTANCE(Fork) PLEAT_INSTANCE(Semaphore)
PLEAT_INSTANCE(Acquire) PLEAT_INSTANCE(Release)
// clang-format on

}  // namespace pleat::ir
