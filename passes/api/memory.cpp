// What an `Editor` says about memory.
#include <fmt/format.h>

#include <algorithm>

#include "passes/analysis/accesses.h"
#include "passes/analysis/footprint.h"
#include "passes/api/editor.h"

namespace pleat::ir {
namespace {

Term with_loops(const Compilation& compilation, Stmt statement) {
    if (compilation.pipeline.level == pleat::Level::Arrays)
        throw Error("accesses are known only once a program has loops");
    return Bridge::term(statement, compilation.context());
}

ElementAccess private_access(const MemoryAccess& access, Context& context) {
    ElementAccess made{Bridge::term(access.array, context),
                       access.is_write,
                       {},
                       checked(access.condition, context, only_bool, "can_meet")};
    for (const Expr each : access.coordinates)
        made.coordinates.push_back(checked_index(each, context, "can_meet"));
    return made;
}

// Flat IR with the array's loads and stores written as in loop IR, in one dimension. Null if one is
// not of a single element.
Term with_coordinates(Term statement, Term array) {
    bool is_scalar = true;
    const auto may_mention = [&](Term each) {
        return (each.variable_bits() & array.variable_bits()) != 0;
    };
    const Term result = transform(statement, may_mention, [&](Term each) {
        if (array_of(each) != array || each.is(Op::Allocate)) return each;
        const auto store = pleat::Store::match(each);
        const Term position = store               ? store->position
                              : each.is(Op::Load) ? Load::of(each).position
                                                  : Term();
        is_scalar &= position && !position.type().is_vector();
        if (!is_scalar) return each;
        // The predicate stays, since it may read the array too.
        if (store)
            return if_then(store->predicate,
                           pleat::Provide{array, {position}, store->value}.term());
        return select(Load::of(each).predicate, read(array, std::array{position}), like(each, 0));
    });
    return is_scalar ? result : Term();
}

}  // namespace

std::vector<MemoryAccess> Editor::accesses(Stmt statement) {
    std::vector<MemoryAccess> all;
    for (const ElementAccess& each : accesses_of(with_loops(state_.compilation, statement))) {
        all.push_back({Bridge::array(each.array), each.is_write, expressions_of(each.coordinates),
                       Access::expr(each.condition)});
    }
    return all;
}

std::optional<std::vector<Reasoner::Limits<Expr>>> Editor::footprint(Stmt statement, Array array,
                                                                     Use use) {
    Compilation& compilation = state_.compilation;
    const Term variable = Bridge::term(array, compilation.context());
    Term term = with_loops(compilation, statement);
    if (level() == Level::Flat) term = with_coordinates(term, variable);
    if (!term) return std::vector<Reasoner::Limits<Expr>>(1);
    const Accesses wanted = use == Use::Both
                                ? Accesses::Both
                                : (use == Use::Reads ? Accesses::Reads : Accesses::Writes);
    const std::optional<Box> box = footprint_box(compilation, term, variable, wanted);
    if (!box) return std::nullopt;
    const auto limit = [](Term end) {
        return end ? std::optional(Access::expr(end)) : std::nullopt;
    };
    std::vector<Reasoner::Limits<Expr>> limits;
    for (const Bounds& bounds : *box) limits.push_back({limit(bounds.low), limit(bounds.high)});
    return limits;
}

bool Editor::can_meet(const MemoryAccess& a, const MemoryAccess& b) {
    Compilation& compilation = state_.compilation;
    if (a.array == b.array && a.coordinates.size() != b.coordinates.size())
        throw Error(fmt::format("two accesses of '{}' differ in their number of coordinates",
                                a.array.name()));
    return Overlaps(compilation, state_.entered)
        .can_meet(private_access(a, compilation.context()),
                  private_access(b, compilation.context()));
}

bool Editor::conflict(Stmt a, Stmt b) {
    Compilation& compilation = state_.compilation;
    const Term first = with_loops(compilation, a);
    const Term second = with_loops(compilation, b);
    const std::vector<ElementAccess> own = accesses_of(first);
    const std::vector<ElementAccess> others = accesses_of(second);
    constexpr OpMask ordered =
        bit(Op::Check) | bit(Op::Extern) | bit(Op::Acquire) | bit(Op::Release);
    if (first.contains(ordered)) return second.contains(ordered) || !others.empty();
    if (second.contains(ordered)) return !own.empty();
    std::vector<Term> declaring = state_.entered;
    declaring.insert(declaring.end(), {first, second});
    const Overlaps overlaps(compilation, std::move(declaring));
    return std::ranges::any_of(own, [&](const ElementAccess& one) {
        return std::ranges::any_of(others, [&](const ElementAccess& other) {
            return (one.is_write || other.is_write) && overlaps.can_meet(one, other);
        });
    });
}

}  // namespace pleat::ir
