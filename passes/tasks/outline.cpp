#include "passes/tasks/outline.h"

#include <algorithm>

#include "core/compile/index_ranges.h"
#include "passes/analysis/entry.h"

namespace pleat {
namespace {

std::vector<Term> accesses_in(Term term) {
    std::vector<Term> all = post_order(term, [](Term each) {
        return !each.is(Op::Prefetch) &&
               each.contains(bit(Op::Read) | bit(Op::Provide) | bit(Op::Window));
    });
    std::erase_if(all, [](Term each) {
        return !each.is(Op::Read) && !each.is(Op::Provide) && !each.is(Op::Window);
    });
    return all;
}

bool has(const std::vector<Term>& arrays, Term array) {
    return std::ranges::count(arrays, array) > 0;
}

bool descends_from(const Task* task, const Task* ancestor) {
    return task == ancestor || (task->parent != nullptr && descends_from(task->parent, ancestor));
}

// Whether it may rely on a check in `outer` that only one task can make.
bool follows_private_check(const Spot& inner, const Spot& outer) {
    for (const Spot* at = &inner; at != &outer; at = at->parent) {
        if (std::ranges::any_of(at->parent->children, [&](const Spot* each) {
                return each->number < at->number && each->statement.is(Op::Check) &&
                       !each->is_shareable() && !is_overflow_check(each->statement);
            }))
            return true;
    }
    return false;
}

}  // namespace

bool touches(Term statement, Term array) {
    return uses(statement, array) && std::ranges::any_of(accesses_in(statement), [&](Term each) {
               return array_of(each) == array;
           });
}

bool Spot::is_straight() const {
    return statement.is(Op::Block) || statement.is(Op::Consume) ||
           (statement.is(Op::Realize) &&
            !statement[position_of(Op::Realize, "region")].reads_memory());
}

bool Spot::is_shareable() const {
    const bool is_plain = is_straight() || statement.is(Op::Let) || statement.is(Op::If) ||
                          statement.is(Op::Produce) || statement.is(Op::Check) ||
                          (statement.is(Op::For) && Loop::of(statement).is_serial());
    return is_plain && touched.empty();
}

std::vector<Turn> Spot::path_from(const Spot* outer) const {
    std::vector<Turn> path;
    for (const Spot* at = this; at != outer && at->parent != nullptr; at = at->parent)
        path.push_back({at->parent->statement, at->operand});
    std::ranges::reverse(path);
    return path;
}

Parting parting_of(const Task* a, const Task* b) {
    const Task* common = a;
    while (!descends_from(b, common)) common = common->parent;
    Spot* outermost = nullptr;
    for (const Task* side : {a, b}) {
        if (side == common) continue;
        while (side->parent != common) side = side->parent;
        if (outermost == nullptr || side->scope->holds(outermost)) outermost = side->scope;
    }
    return {common, outermost};
}

Outline::Outline(const Pipeline& pipeline) : pipeline_(pipeline) {
    tasks.push_back({{}, add(pipeline.body, nullptr, 0), nullptr});
    for (Spot& each : places) owner_of(each);
}

Spot* Outline::add(Term statement, Spot* parent, size_t operand) {
    Spot& place = places.emplace_back(Spot{statement, parent, operand});
    place.number = places.size() - 1;
    const bool is_opened = statement.contains(Op::Produce) || place.is_straight();
    for (const Term part : is_opened ? own_expressions(statement) : std::vector{statement}) {
        for (const Term access : accesses_in(part)) {
            if (!pipeline_.is_input(array_of(access)) && !has(place.touched, array_of(access)))
                place.touched.push_back(array_of(access));
        }
    }
    for (size_t i = 0; is_opened && i < statement.arity(); i++) {
        if (is_statement(statement[i])) place.children.push_back(add(statement[i], &place, i));
    }
    for (const Term each : is_opened ? std::vector<Term>() : post_order(statement, is_statement)) {
        if (each.is(Op::Provide)) place.written.push_back(array_of(each));
        if (each.is(Op::Extern)) place.written.push_back(array_of(each.last()));
    }
    place.last_inside = places.size() - 1;
    return &place;
}

Spot* Outline::storage_of(Term array, const Spot& place) {
    Spot* at = place.parent;
    while (at != nullptr && !(at->statement.is(Op::Realize) && array_of(at->statement) == array))
        at = at->parent;
    return at;
}

Spot* Outline::production_of(Term array, const Spot& place) {
    Spot* at = place.parent;
    while (at != nullptr && !(at->statement.is(Op::Produce) && array_of(at->statement) == array))
        at = at->parent;
    return at;
}

Spot* Outline::round_of(const Spot& production) const {
    const Term array = array_of(production.statement);
    const Spot* storage = storage_of(array, production);
    Spot* round = nullptr;
    for (const Spot* at = &production;
         at->parent != nullptr && at->parent != storage && at->parent->is_straight();
         at = at->parent) {
        for (size_t later = at->last_inside + 1; later <= at->parent->last_inside; later++) {
            if (has(places[later].touched, array)) round = at->parent;
        }
    }
    return round;
}

// The outermost loop inside the storage across which this production alone can run ahead.
Spot* Outline::scope_for(const Spot& production, const Spot& storage) const {
    const Term array = array_of(production.statement);
    Spot* round = round_of(production);
    Spot* scope = round;
    for (Spot* at = round->parent; at != &storage && at->is_shareable(); at = at->parent) {
        for (size_t inner = at->number; inner <= at->last_inside; inner++) {
            if (has(places[inner].touched, array) && !round->holds(&places[inner])) return scope;
        }
        if (follows_private_check(production, *at)) return scope;
        if (at->statement.is(Op::For)) scope = at;
    }
    return scope;
}

// A stage belongs with its first reader. So what an async stage needs is computed in its own task.
const Task* Outline::owner_of(Spot& place) {
    if (place.owner != nullptr) return place.owner;
    Spot* round = place.statement.is(Op::Produce) ? round_of(place) : nullptr;
    if (round == nullptr)
        return place.owner = place.parent != nullptr ? owner_of(*place.parent) : &tasks.front();
    const Term array = array_of(place.statement);
    size_t reader = place.last_inside + 1;
    while (!has(places[reader].touched, array)) reader++;
    const Task* readers_task = owner_of(places[reader]);
    const Spot* storage = storage_of(array, place);
    if (storage == nullptr ||
        !find_attribute(attributes_of(storage->statement), Attribute::Async) ||
        follows_private_check(place, *round))
        return place.owner = readers_task->at(round);
    Spot* scope = scope_for(place, *storage);
    return place.owner = &tasks.emplace_back(Task{array, scope, readers_task->at(scope)});
}

}  // namespace pleat
