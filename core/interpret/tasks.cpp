#include "core/interpret/tasks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <deque>
#include <list>
#include <random>
#include <set>
#include <utility>

namespace pleat {
namespace {

// Of an `acquire` or a `release`.
Term semaphore_in(Term statement) {
    return statement.is(Op::Acquire) ? Acquire::of(statement).semaphore
                                     : Release::of(statement).semaphore;
}
Term permits_in(Term statement) {
    return statement.is(Op::Acquire) ? Acquire::of(statement).permits
                                     : Release::of(statement).permits;
}

// Permits are taken in the order in which they came, and tell their taker what their giver knew.
class Permits {
public:
    bool has(int64_t permits) const { return permits <= total_; }

    void give(int64_t permits, const VectorClock& known) {
        if (permits <= 0) return;
        gifts_.emplace_back(permits, known);
        total_ += permits;
    }

    void take(int64_t permits, VectorClock& known) {
        while (permits > 0) {
            auto& [left, clock] = gifts_.front();
            const int64_t taken = std::min(left, permits);
            known.learn(clock);
            permits -= taken;
            total_ -= taken;
            if ((left -= taken) == 0) gifts_.pop_front();
        }
    }

private:
    std::deque<std::pair<int64_t, VectorClock>> gifts_;
    Wide total_ = 0;
};

// One binding, and those around it. Both sides of a fork share them.
struct Scope {
    std::shared_ptr<const Scope> outer;
    Term variable;
    std::vector<Scalar> values{};
    std::shared_ptr<Buffer> buffer{};
    std::shared_ptr<Permits> semaphore{};
};
using ScopePtr = std::shared_ptr<const Scope>;

// Something that a task has still to do. With no statement, it learns what its children knew.
struct Step {
    Term statement;
    ScopePtr scope;
    bool is_begun = false;  // Then a loop has its range, and an acquire or release its permits.
    int64_t next = 0;
    int64_t end = 0;
    int64_t permits = 0;
};

struct Task {
    std::vector<Step> steps;  // The next is the last.
    Moment now;
    Task* parent = nullptr;
    int children = 0;
    VectorClock of_children{};
    bool is_iteration = false;
};

bool are_in_rival_iterations(const Task& first, const Task& second) {
    for (const Task* left = &first; left != nullptr; left = left->parent) {
        for (const Task* right = &second; right != nullptr; right = right->parent) {
            if (left->parent == right->parent) return left != right && left->is_iteration;
        }
    }
    return false;
}

class Scheduler {
public:
    Scheduler(TaskHost& host, Evaluator& evaluator, bool overlaps_iterations)
        : host_(host), evaluator_(evaluator), overlaps_iterations_(overlaps_iterations) {}

    void run(Term statement, const Chooser& choose) {
        spawn(nullptr, statement, nullptr);
        while (!tasks_.empty()) {
            std::vector<Task*> able;
            for (Task& task : tasks_) {
                if (task.children == 0 && !lacks_permits(task)) able.push_back(&task);
            }
            if (able.empty()) fail_with_deadlock();
            // No other task can tell when one runs up to its first acquire or release.
            const auto unhindered = std::ranges::find_if_not(able, is_at_semaphore);
            take_turn(unhindered != able.end() ? **unhindered
                                               : *able[able.size() == 1 ? 0 : choose(able.size())]);
        }
        host_.set_moment(nullptr);
    }

private:
    static Permits& semaphore_of(const Step& step) {
        const Scope* scope = step.scope.get();
        while (scope->variable != semaphore_in(step.statement)) scope = scope->outer.get();
        return *scope->semaphore;
    }

    static bool is_at_semaphore(const Task* task) {
        return !task->steps.empty() && task->steps.back().is_begun &&
               !task->steps.back().statement.is(Op::For);
    }

    static bool lacks_permits(const Task& task) {
        if (!is_at_semaphore(&task)) return false;
        const Step& step = task.steps.back();
        return step.statement.is(Op::Acquire) && !semaphore_of(step).has(step.permits);
    }

    [[noreturn]] void fail_with_deadlock() const {
        std::set<std::string_view> names;
        for (const Task& task : tasks_) {
            if (task.children == 0) names.insert(semaphore_in(task.steps.back().statement).name());
        }
        throw Error(fmt::format("deadlock: no task can go on; they wait for '{}'",
                                fmt::join(names, "', '")));
    }

    // A task takes over a strand whose end it knows of, which keeps the clocks short.
    void spawn(Task* parent, Term statement, ScopePtr scope) {
        Task& task = tasks_.emplace_back(Task{{{statement, std::move(scope)}}, {}, parent});
        if (parent != nullptr) {
            task.now.clock = parent->now.clock;
            parent->children++;
        }
        while (task.now.strand < strand_ends_.size() &&
               task.now.time() < strand_ends_[task.now.strand])
            task.now.strand++;
        strand_ends_.resize(std::max(strand_ends_.size(), task.now.strand + 1));
        strand_ends_[task.now.strand] = INT64_MAX;
        task.now.tick();
    }

    void take_turn(Task& task) {
        host_.set_moment(&task.now);
        do {
            if (task.steps.empty()) return finish(task);
            Step step = std::move(task.steps.back());
            task.steps.pop_back();
            advance(task, std::move(step));
        } while (spawns_more(task) || (task.children == 0 && !is_at_semaphore(&task)));
    }

    void finish(Task& task) {
        strand_ends_[task.now.strand] = task.now.time();
        if (task.parent != nullptr) {
            task.parent->of_children.learn(task.now.clock);
            task.parent->children--;
        }
        tasks_.remove_if([&](const Task& each) { return &each == &task; });
    }

    void enter(const Scope* scope) {
        if (scope == nullptr) return;
        enter(scope->outer.get());
        if (scope->buffer) host_.set_buffer(scope->variable, scope->buffer);
        if (!scope->values.empty()) evaluator_.variable(scope->variable) = scope->values;
    }

    void advance(Task& task, Step step) {
        const Term statement = step.statement;
        if (!statement) return task.now.clock.learn(task.of_children);
        enter(step.scope.get());
        if (!statement.contains(task_ops)) return host_.execute(statement);
        host_.count_statement();
        const auto then = [&](Term next) { task.steps.push_back({next, step.scope}); };
        switch (statement.op()) {
        case Op::Block:
            for (size_t i = statement.arity(); i-- > 0;) then(statement[i]);
            return;
        case Op::If: {
            const If choice = If::of(statement);
            return then(evaluator_.value(choice.condition).bits != 0 ? choice.then
                                                                     : choice.otherwise);
        }
        case Op::For: return advance_loop(task, step);
        case Op::Fork:
            then({});
            for (const Term side : statement.operands()) spawn(&task, side, step.scope);
            return;
        case Op::Acquire:
        case Op::Release: return advance_at_semaphore(task, step);
        default: return task.steps.push_back({statement.last(), inside(statement, step.scope)});
        }
    }

    ScopePtr inside(Term statement, ScopePtr scope) {
        const Terms variables = bound_variables(statement);
        for (size_t i = 0; i < variables.size(); i++) {
            Scope inner{scope, variables[i]};
            if (statement.is(Op::Semaphore)) {
                inner.semaphore = std::make_shared<Permits>();
                inner.semaphore->give(evaluator_.count(Semaphore::of(statement).permits), {});
            } else if (variables[i].type().is_array()) {
                inner.buffer = host_.new_buffer(statement);
            } else {
                inner.values = evaluator_.exact_values(
                    statement.is(Op::Let) ? Let::of(statement).value
                                          : Produce::of(statement).bindings()[i].second);
            }
            scope = std::make_shared<Scope>(std::move(inner));
        }
        return scope;
    }

    // The iterations of a parallel loop can run in turn, since they may not wait for each other,
    // but none knows of another.
    void advance_loop(Task& task, Step step) {
        const Loop loop = Loop::of(step.statement);
        if (!std::exchange(step.is_begun, true)) {
            std::tie(step.next, step.end) = evaluator_.ends(loop.range);
            if (!loop.is_serial()) task.steps.emplace_back();
        }
        if (step.next >= step.end) return;
        const auto scope = std::make_shared<Scope>(
            Scope{step.scope, loop.variable, {Scalar{Elem::Index, step.next++}}});
        task.steps.push_back(step);
        if (loop.is_serial()) return task.steps.push_back({loop.body, scope});
        spawn(&task, loop.body, scope);
        tasks_.back().is_iteration = true;
    }

    // Whether the task is to start its next iteration while earlier ones still run.
    bool spawns_more(const Task& task) const {
        if (!overlaps_iterations_ || task.steps.empty()) return false;
        const Step& step = task.steps.back();
        return step.is_begun && step.statement.is(Op::For) && step.next < step.end &&
               !Loop::of(step.statement).is_serial();
    }

    std::vector<const Task*> waiting_rivals_of(const Task& task) const {
        std::vector<const Task*> rivals;
        if (!overlaps_iterations_) return rivals;
        for (const Task& each : tasks_) {
            if (lacks_permits(each) && are_in_rival_iterations(each, task)) rivals.push_back(&each);
        }
        return rivals;
    }

    void give(Task& giver, const Step& step) {
        const std::vector<const Task*> rivals = waiting_rivals_of(giver);
        semaphore_of(step).give(step.permits, giver.now.clock);
        giver.now.tick();
        if (!std::ranges::all_of(rivals, [](const Task* each) { return lacks_permits(*each); }))
            throw IterationWaits();
    }

    void advance_at_semaphore(Task& task, Step step) {
        if (!std::exchange(step.is_begun, true)) {
            step.permits = evaluator_.count(permits_in(step.statement));
            task.steps.push_back(step);
        } else if (step.statement.is(Op::Acquire)) {
            semaphore_of(step).take(step.permits, task.now.clock);
            task.steps.push_back({step.statement.last(), step.scope});
        } else {
            give(task, step);
        }
    }

    TaskHost& host_;
    Evaluator& evaluator_;
    bool overlaps_iterations_;
    std::list<Task> tasks_;
    std::vector<int64_t> strand_ends_;  // The last time of each, once its task has ended.
};

}  // namespace

void run_tasks(Term statement, TaskHost& host, Evaluator& evaluator,
               const InterpreterOptions& options) {
    Scheduler(host, evaluator, options.overlaps_iterations)
        .run(statement, options.chooser ? options.chooser : seeded_chooser(1));
}

Chooser seeded_chooser(uint64_t seed) {
    return [random = std::mt19937_64(seed)](size_t count) mutable { return random() % count; };
}

// A depth-first search that replays the choices up to the last one with an alternative left.
void for_each_interleaving(const std::function<void(const Chooser&)>& run) {
    struct Choice {
        size_t taken;
        size_t count;
    };
    std::vector<Choice> path;
    do {
        size_t depth = 0;
        run([&](size_t count) {
            if (depth == path.size()) path.push_back({0, count});
            return path[depth++].taken;
        });
        while (!path.empty() && ++path.back().taken == path.back().count) path.pop_back();
    } while (!path.empty());
}

}  // namespace pleat
