// Splits a loop nest into tasks. Wherever one task writes what another touches, semaphores keep the
// order that the nest had: one for each production and each task that reads it, and one back.
//
// They are first placed in the nest as it stands, each release before the acquire that it pays for.
// Each task is then that nest with only its own statements left in. So a task waits only for what
// came earlier in the nest, and the earliest statement not yet run can always run.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "passes/passes.h"
#include "passes/tasks/back_pressure.h"
#include "passes/tasks/outline.h"
#include "passes/tasks/ring.h"

namespace pleat {
namespace {

// Enough for a task to work one round ahead of another.
constexpr int64_t slots_of_unasked_ring = 2;

// What a task does at a place, beside the statement there.
struct Additions {
    std::vector<std::function<Term(Term)>> declarations;
    std::vector<Term> before;
    std::vector<Term> after;
};

// Marks only those statements that touch the array.
Term narrowed_consume(Term array, Term statement) {
    if (!touches(statement, array)) return statement;
    const bool is_opened = statement.is(Op::Block) || statement.is(Op::Fork) ||
                           statement.is(Op::Semaphore) || statement.is(Op::Consume) ||
                           statement.is(Op::Realize);
    if (!is_opened) return consume(array, statement);
    std::vector<Term> operands;
    for (const Term each : statement.operands())
        operands.push_back(is_statement(each) ? narrowed_consume(array, each) : each);
    return with_operands(statement, operands);
}

class Forker {
public:
    explicit Forker(Compilation& compilation)
        : compilation_(compilation),
          context_(compilation.context()),
          outline_(compilation.pipeline) {}

    // Whether the tasks were made. If not, some storage has moved, and the nest is to be looked at
    // again.
    bool run() {
        for (Spot& writer : outline_.places) {
            for (const Term array : writer.written) {
                for (Spot& other : outline_.places) {
                    if (std::ranges::count(other.touched, array) > 0 &&
                        !order(array, writer, other))
                        return false;
                }
            }
        }
        for (const Task& task : outline_.tasks) {
            if (!task.stage) continue;
            const Term scope = task.scope->statement;
            compilation_.remark(
                task.stage,
                fmt::format("'{}' runs beside its consumers {}", task.stage.name(),
                            scope.is(Op::For) ? fmt::format("across the loop '{}'",
                                                            Loop::of(scope).variable.name())
                                              : "where it is computed"));
        }
        for (const auto& [array, message] : remarks_) compilation_.remark(array, message);
        compilation_.pipeline.body = project(outline_.places[0], outline_.tasks[0]);
        return true;
    }

private:
    static std::string name_of(const Task& task) {
        return task.stage ? fmt::format("the task of '{}'", task.stage.name()) : "the main task";
    }

    [[noreturn]] void refuse(Term array, const Task& a, const Task& b, const Spot& fork) const {
        const Term stage = std::ranges::find_if(outline_.tasks, [&](const Task& each) {
                               return each.stage && each.scope == &fork;
                           })->stage;
        throw Error(
            compilation_.pipeline.location_of_directive(stage, "async"),
            fmt::format("'{}' cannot be async here: {} and {} both use '{}', in more than one "
                        "place or in no order that semaphores can keep",
                        stage.name(), name_of(a), name_of(b), array.name()),
            fmt::format("store '{0}' where it is computed, with no ring; or drop async from '{0}'",
                        stage.name()));
    }

    // Where a reader waits: before the outermost loop or branch around it in the round.
    static Spot* waiting_place(Spot& reader, const Spot& round) {
        Spot* place = &reader;
        for (Spot* at = reader.parent; at != &round; at = at->parent) {
            if (!at->is_straight()) place = at;
        }
        return place;
    }

    bool order(Term array, const Spot& writer, Spot& other) {
        const Spot* storage = Outline::storage_of(array, writer);
        if (storage != Outline::storage_of(array, other)) return true;
        Spot* production = Outline::production_of(array, writer);
        Spot* round = production != nullptr ? outline_.round_of(*production) : nullptr;
        const bool is_reader = round != nullptr && production->owner == writer.owner &&
                               round->holds(&other) && other.number > production->last_inside &&
                               std::ranges::count(other.written, array) == 0;
        Spot* waiting = is_reader ? waiting_place(other, *round) : &other;
        const Task* reader = other.owner->at(waiting);
        if (reader == writer.owner) return true;
        const Parting parting = parting_of(writer.owner, reader);
        if (!parting.place->holds(&writer) || !parting.place->holds(&other)) return true;

        for (const Spot* at = round; is_reader && !at->holds(parting.place); at = at->parent) {
            if (!at->parent->is_shareable()) refuse(array, *writer.owner, *reader, *parting.place);
        }
        const bool is_stored_inside = storage != nullptr && parting.place->holds(storage);
        if (!is_reader || storage == nullptr ||
            (is_stored_inside && !parting.place->statement.is(Op::For)))
            refuse(array, *writer.owner, *reader, *parting.place);
        if (is_stored_inside) {
            share_storage(*storage, *parting.place);
            return false;
        }
        if (awaited_.emplace(production, reader).second)
            await_production(*production, *reader, *waiting, parting);
        // A task that is forked inside the round has ended by the next.
        if (const Task* lasting = reader->at(round);
            lasting != writer.owner && throttled_.emplace(production, lasting).second)
            throttle(*storage, *production, *round, *lasting);
        return true;
    }

    // Otherwise each side of the fork would get a copy of its own.
    void share_storage(const Spot& storage, const Spot& loop) {
        const std::vector<Turn> outside = loop.path_from();
        const FactScope scope(compilation_.facts());
        enter_path(compilation_.facts(), outside);
        compilation_.remark(
            array_of(storage.statement),
            fmt::format("'{}' gets a ring of {} around '{}', since two tasks use it",
                        array_of(storage.statement).name(), slots_of_unasked_ring,
                        Loop::of(loop.statement).variable.name()));
        compilation_.pipeline.body =
            replace_end(outside, with_ring(compilation_, storage.path_from(&loop),
                                           context_.index(slots_of_unasked_ring)));
    }

    void await_production(const Spot& production, const Task& reader, const Spot& waiting,
                          Parting parting) {
        const Term ready = context_.fresh(
            fmt::format("{}.ready", array_of(production.statement).name()), semaphore_type);
        const Term one = context_.index(1);
        added_[{parting.place, parting.task}].declarations.emplace_back(
            [ready](Term fork) { return semaphore(ready, fork.context().index(0), fork); });
        added_[{&production, production.owner}].after.push_back(release(ready, one));
        added_[{&waiting, &reader}].before.push_back(acquire(ready, one, nothing(context_)));
    }

    void throttle(const Spot& storage, const Spot& production, const Spot& round,
                  const Task& reader) {
        const Parting parting = parting_of(production.owner, &reader);
        const Rounds rounds{storage.statement, round.path_from(parting.place)};
        if (std::ranges::none_of(rounds.path,
                                 [](const Turn& turn) { return turn.statement.is(Op::For); }))
            return;
        const FactScope scope(compilation_.facts());
        enter_path(compilation_.facts(), round.path_from());
        const BackPressure plan = back_pressure(compilation_, rounds);
        remarks_.emplace_back(
            array_of(storage.statement),
            fmt::format("'{}' waits for {} {}", array_of(storage.statement).name(), name_of(reader),
                        plan.manner));
        if (!plan.declared) return;
        added_[{parting.place, parting.task}].declarations.push_back(plan.declared);
        added_[{&round, &reader}].before.push_back(plan.before_round);
        added_[{&production, production.owner}].before.push_back(plan.before_production);
    }

    // All that the task does at the place.
    Term project(const Spot& place, const Task& task) {
        Term body = own_part(place, task);
        for (const Task& child : outline_.tasks) {
            if (child.parent == &task && child.scope == &place)
                body = fork_join(project(place, child), body);
        }
        const auto found = added_.find({&place, &task});
        if (found == added_.end()) return body;
        std::vector<Term> items = found->second.before;
        items.push_back(body);
        items.insert(items.end(), found->second.after.begin(), found->second.after.end());
        body = block(context_, items);
        for (const auto& declare : found->second.declarations) body = declare(body);
        return body;
    }

    Term own_part(const Spot& place, const Task& task) {
        const Term statement = place.statement;
        const bool is_own = place.owner == &task;
        if (place.children.empty()) return is_own ? statement : nothing(context_);
        std::vector<Term> operands(statement.operands().begin(), statement.operands().end());
        bool has_work = false;
        for (auto child = place.children.rbegin(); child != place.children.rend(); ++child) {
            // What follows a check relies on it, in whichever task.
            if (has_work && (*child)->statement.is(Op::Check) && (*child)->is_shareable()) continue;
            has_work |= !is_nothing(operands[(*child)->operand] = project(**child, task));
        }
        if (!has_work && (!is_own || place.is_shareable())) return nothing(context_);
        const Term body = operands.back();
        switch (statement.op()) {
        case Op::Consume: return narrowed_consume(array_of(statement), body);
        case Op::Realize:
            operands[position_of(Op::Realize, "attributes")] =
                without_attribute(attributes_of(statement), Attribute::Async);
            if (touches(body, array_of(statement))) break;
            return transform(body, Op::Prefetch, [&](Term each) {
                return uses(each, array_of(statement)) ? nothing(context_) : each;
            });
        case Op::Produce:
            if (is_own) break;
            return Produce::of(with_operands(statement, operands)).as_lets();
        default: break;
        }
        return with_children(statement, operands);
    }

    using Site = std::pair<const Spot*, const Task*>;

    Compilation& compilation_;
    Context& context_;
    Outline outline_;
    std::map<Site, Additions> added_;
    std::set<Site> awaited_;
    std::set<Site> throttled_;
    std::vector<std::pair<Term, std::string>> remarks_;
};

}  // namespace

void fork_async(Compilation& compilation) {
    const auto is_async = [](Term storage) {
        return static_cast<bool>(find_attribute(attributes_of(storage), Attribute::Async));
    };
    if (std::ranges::none_of(find_all(compilation.pipeline.body, Op::Realize), is_async)) return;
    while (!Forker(compilation).run()) {
    }
}

}  // namespace pleat
