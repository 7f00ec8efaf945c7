#include "rulegen/prove/behaviours.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/interpret/interpreter.h"

namespace pleat {
namespace {

constexpr RunLimits overlapped{2000, 400};

// The interpreter changes tasks only at a semaphore, and a release of nothing orders nothing.
Term with_turns(Term statement, Term idle) {
    if (!is_statement(statement) || !statement.contains(Op::Atomic)) return statement;
    if (statement.is(Op::Atomic))
        return block({release(idle, statement.context().index(0)), statement});
    std::vector<Term> operands(statement.arity());
    std::ranges::transform(statement.operands(), operands.begin(),
                           [&](Term each) { return with_turns(each, idle); });
    return with_children(statement, operands);
}

}  // namespace

std::string Behaviours::beyond(const Behaviours& other) const {
    if (!other.undefined.empty() || !other.is_complete) return "";
    if (!undefined.empty()) return other.was_cut_short ? "" : text();
    const auto is_new = [&](const std::string& each) { return !other.outcomes.contains(each); };
    const auto found = std::ranges::find_if(outcomes, is_new);
    return found == outcomes.end() ? "" : *found;
}

std::string Behaviours::text() const {
    return undefined.empty() ? fmt::format("{}", fmt::join(outcomes, " or "))
                             : fmt::format("undefined behaviour ({})", undefined);
}

Behaviours behaviours_of(Pipeline pipeline, RunLimits budget) {
    Context& context = pipeline.context();
    Behaviours found;
    if (std::ranges::any_of(find_all(pipeline.body, Op::Atomic),
                            [](Term each) { return each.contains(task_ops); })) {
        found.undefined = "an atomic statement cannot fork or wait";
        return found;
    }
    pipeline.body = transform(pipeline.body, Op::Check, [](Term each) {
        return check(Check::of(each).condition, std::string(Behaviours::failure));
    });
    if (pipeline.body.contains(Op::Atomic) && pipeline.body.contains(Op::Fork)) {
        const Term idle = context.variable("idle'", semaphore_type);
        pipeline.body = semaphore(idle, context.index(0), with_turns(pipeline.body, idle));
    }
    const auto run = [&](const Chooser& chooser) {
        if (++found.runs > budget.orders) throw TooMuchWork();
        try {
            std::vector<std::string> outputs;
            for (const auto& [name, array] :
                 interpret(pipeline, {}, {{}, budget.statements, chooser}))
                outputs.push_back(fmt::format("{} = {}", name, to_string(array)));
            std::string outcome = fmt::format("{}", fmt::join(outputs, ", "));
            std::erase(outcome, '\n');
            found.outcomes.insert(outcome);
        } catch (const Error& error) {
            const std::string& message = error.diagnostics().front().message;
            // An `index` is a mathematical integer, and only the interpreter's is not.
            if (message.starts_with("an index overflows") || message.ends_with("the interpreter"))
                throw TooMuchWork();
            if (message != Behaviours::failure && !message.starts_with("deadlock")) throw;
            found.outcomes.emplace(message == Behaviours::failure ? Behaviours::failure
                                                                  : Behaviours::deadlock);
        }
    };
    try {
        for_each_interleaving(run);
    } catch (const TooMuchWork&) {
        found.is_complete = false;
    } catch (const Error& error) {
        found.undefined = error.diagnostics().front().message;
    }
    const auto is_parallel = [](Term loop) { return !Loop::of(loop).is_serial(); };
    const auto may_end_in = [&](std::string_view end) {
        return found.outcomes.contains(std::string(end));
    };
    // Tasks run in every order, but the iterations of a loop in only one.
    found.was_cut_short = std::ranges::any_of(find_all(pipeline.body, Op::For), is_parallel)
                              ? may_end_in(Behaviours::failure) || may_end_in(Behaviours::deadlock)
                              : may_end_in(Behaviours::failure) && pipeline.body.contains(Op::Fork);
    return found;
}

bool has_waiting_iterations(const Pipeline& pipeline) {
    const auto can_wait = [](Term loop) {
        return !Loop::of(loop).is_serial() && loop.contains(Op::Acquire) &&
               loop.contains(Op::Release);
    };
    if (std::ranges::none_of(find_all(pipeline.body, Op::For), can_wait)) return false;
    int runs = 0;
    try {
        for_each_interleaving([&](const Chooser& chooser) {
            if (++runs > overlapped.orders) throw TooMuchWork();
            try {
                interpret(pipeline, {},
                          {.externs = {},
                           .most_statements = overlapped.statements,
                           .chooser = chooser,
                           .overlaps_iterations = true});
            } catch (const Error&) {
                // How a run ends is for `behaviours_of` to say.
            }
        });
    } catch (const IterationWaits&) {
        return true;
    } catch (const TooMuchWork&) {
        return false;
    }
    return false;
}

}  // namespace pleat
