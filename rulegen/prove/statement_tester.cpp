#include "rulegen/prove/statement_tester.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "core/interpret/interpreter.h"
#include "core/logic/counterexample.h"
#include "core/rules/pattern.h"
#include "core/syntax/print.h"
#include "core/term/canonical.h"
#include "core/term/evaluate.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

constexpr int usual_attempts = 4000;
constexpr int most_attempts = 100'000;
constexpr int enough_passing = 200;
constexpr int cells = 3;
constexpr std::string_view failure = "a failure";

// Programs over a small array, whose statements do not commute and whose expressions notice them.
class Trial {
public:
    Trial(const RuleInstance& instance, const Thresholds& thresholds, std::minstd_rand& random)
        : context_(instance.pattern.context()),
          thresholds_(thresholds),
          random_(random),
          memory_(context_.variable("memory", Type(Elem::Index).array(1))) {
        for (const Term each : post_order(instance.pattern)) {
            for (const Term variable : bound_variables(each)) {
                values_[variable.symbol()] = variable;
                if (variable.type() != semaphore_type)
                    (variable.type().is_array() ? arrays_ : binders_).push_back(variable);
            }
            const bool names_semaphore =
                each.is(Op::Semaphore) || each.is(Op::Acquire) || each.is(Op::Release);
            if (names_semaphore &&
                std::ranges::count(semaphores_, each[0], &Semaphore::name) == 0) {
                values_[each[0].symbol()] = each[0];
                semaphores_.push_back(
                    {each[0], context_.index(below(7)), context_.index(below(4))});
            }
        }
        for (const Term each : post_order(instance.pattern)) {
            if (!each.is(Op::Allocate) && !each.is(Op::Realize)) continue;
            const std::array bounds{context_.index(0),
                                    below(2) == 0 ? context_.index(1) : expression()};
            values_[each[1].symbol()] =
                list(context_, Terms(bounds).last(each.is(Op::Allocate) ? 1 : 2));
        }
        for (const Term variable : binders_) outer_[variable] = number(variable.elem());
        for (const Term variable : find_all(instance.pattern, Op::Var))
            values_.try_emplace(variable.symbol(), value_for(variable));
    }

    bool passes(Term guard) {
        switch (guard.op()) {
        case Op::And: return passes(guard[0]) && passes(guard[1]);
        case Op::Or: return passes(guard[0]) || passes(guard[1]);
        case Op::Not: return !passes(guard[0]);
        case Op::Uses: return uses(filled(guard[0]), filled(guard[1]));
        case Op::Pure: return !filled(guard[0]).reads_memory();
        default: return evaluate(substitute(filled(guard), outer_), {}) == Scalar::truth(true);
        }
    }

    Term program(Term side) const { return substitute(filled(side), outer_); }

    // With the earlier task going first at each choice, and with the later.
    std::string outcome(Term side) const {
        std::string first = outcome(side, [](size_t) { return 0; });
        if (!side.contains(Op::Fork)) return first;
        const std::string last = outcome(side, [](size_t count) { return count - 1; });
        return first == last ? first : std::min(first, last) + " or " + std::max(first, last);
    }

private:
    // What is left of its permits shows in whether the last acquire can pass.
    struct Semaphore {
        Term name;
        Term at_first;
        Term taken_at_last;
    };

    std::string outcome(Term side, const Chooser& chooser) const {
        Term body = program(side);
        for (const auto& [name, at_first, taken_at_last] : semaphores_)
            body = semaphore(name, at_first,
                             block({body, acquire(name, taken_at_last, nothing(context_))}));
        for (const Term array : arrays_)
            body =
                Realize{
                    array, {{context_.index(0), context_.index(1)}}, list(context_, Terms()), body}
                    .term();
        const Term cell = context_.variable("cell'");
        Pipeline pipeline;
        pipeline.level = Level::Loops;
        pipeline.outputs = {{memory_, {context_.index(cells)}}};
        pipeline.body = block({serial_loop(cell, {context_.index(0), context_.index(cells)},
                                           Provide{memory_, {cell}, cell}.term()),
                               body});
        try {
            return to_string(interpret(pipeline, {}, {{}, INT64_MAX, chooser}).begin()->second);
        } catch (const Error&) {
            return std::string(failure);
        }
    }

    int below(size_t limit) { return static_cast<int>(random_() % limit); }
    Term small() { return context_.index(below(5) - 1); }
    Term number(Elem elem) {
        if (below(8) != 0) return context_.constant(*convert(small().value(), elem));
        if (elem == Elem::Index)
            return context_.index(thresholds_.sizes[below(thresholds_.sizes.size())]);
        const std::vector<Scalar> edges = edge_values(elem);
        return context_.constant(edges[below(edges.size())]);
    }
    Term cell() { return read(memory_, std::array{context_.index(below(cells))}); }

    Term expression() {
        const int kind = below(4);
        if (kind == 0) return cell() % 4;
        return kind == 1 && !binders_.empty()
                   ? cast(Elem::Index, binders_[below(binders_.size())]) % 5
                   : number(Elem::Index);
    }

    Term value_for(Term variable) {
        if (variable.elem() == Elem::None) return list(context_, Terms());
        if (is_constant_pattern(variable)) return number(variable.elem());
        if (!is_statement(variable))
            return variable.elem() == Elem::Bool ? expression() < 2
                                                 : cast(variable.elem(), expression());
        if (!semaphores_.empty() && below(4) == 0) {
            const Term name = semaphores_[below(semaphores_.size())].name;
            return below(2) == 0 ? release(name, small())
                                 : acquire(name, small(), nothing(context_));
        }
        const Term target = cell();
        const Term other = expression();
        const auto update = [&](Term by) {
            return Provide{memory_, {target[1]}, (target * 3 + by + 1) % 1009}.term();
        };
        if (arrays_.empty() || below(3) != 0) return update(other);
        const Term array = arrays_[below(arrays_.size())];
        const std::vector<Term> origin{context_.index(0)};
        const Term fill = Provide{array, origin, cast(array.elem(), other)}.term();
        const Term use = update(cast(Elem::Index, read(array, origin)));
        switch (below(5)) {
        case 0: return fill;
        case 1: return use;
        // What one iteration leaves there, a later one may need.
        case 2: return block({if_then(expression() < 1, fill), use});
        default: return block({fill, use});
        }
    }

    Term filled(Term term) const {
        return transform(plain(term), nullptr, [&](Term each) {
            if (each.is(Op::Substitute)) return substitute(each[2], each[0], each[1]);
            return each.is(Op::Var) ? values_.at(each.symbol()) : each;
        });
    }

    Context& context_;
    const Thresholds& thresholds_;
    std::minstd_rand& random_;
    Term memory_;
    std::vector<Term> binders_;
    std::vector<Term> arrays_;
    std::vector<Semaphore> semaphores_;
    TermMap<Term> outer_;  // What a bound name means outside its binder.
    std::map<Symbol, Term> values_;
};

std::string on_one_line(Term statement) {
    std::string text;
    for (const char c : to_string(statement)) {
        if (c == '\n' && !text.ends_with('{')) text += ';';
        if ((c != ' ' && c != '\n') || !text.ends_with(' ')) text += c == '\n' ? ' ' : c;
    }
    return "{ " + text + "}";
}

}  // namespace

TestOutcome test_statement_rule(const RuleInstance& instance) {
    const Thresholds thresholds(instance);
    std::minstd_rand random(1);
    int passing = 0;
    for (int attempt = 0; attempt < (passing < enough_passing ? most_attempts : usual_attempts);
         attempt++) {
        Trial trial(instance, thresholds, random);
        if (!trial.passes(instance.guard)) continue;
        const std::string before = trial.outcome(instance.pattern);
        passing += before == failure ? 0 : 1;
        const std::string after = trial.outcome(instance.replacement);
        if (before == after) continue;
        return {fmt::format("from memory = [0, 1, 2], {} gives {} but {} gives {}",
                            on_one_line(trial.program(instance.pattern)), before,
                            on_one_line(trial.program(instance.replacement)), after),
                true};
    }
    return {"", passing >= enough_passing && thresholds.are_in_reach};
}

}  // namespace pleat
