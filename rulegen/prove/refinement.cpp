#include "rulegen/prove/refinement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/logic/folding.h"
#include "core/term/build.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

using Kind = RulePart::Kind;

// With the given conditions false, and what that or a constant decides folded.
Term without(Term term, const TermSet& excluded) {
    return transform(term, nullptr, [&](Term each) {
        if (excluded.contains(each)) return each.context().truth(false);
        if (const auto choice = Select::match(each); choice && choice->then == choice->otherwise)
            return choice->then;
        if (!each.is(Op::And) && !each.is(Op::Or)) return folded(each);
        const bool decisive = each.is(Op::Or);
        if (each.left().is_constant(decisive) || each.right().is_constant(decisive))
            return each.context().truth(decisive);
        return decisive ? either(each.left(), each.right()) : both(each.left(), each.right());
    });
}

// Conditions that are all false, each of which stands on its own in a hypothesis.
class Denials {
public:
    void add(Term condition) {
        condition = without(condition, set_);
        if (condition.is(Op::Or)) {
            add(condition.left());
            add(condition.right());
        } else if (!condition.is_constant(0) && set_.insert(condition).second) {
            in_order_.push_back(condition);
        }
    }

    Query query(Term given, Term left, Term right) const {
        TermSet variables = set_;
        std::erase_if(variables, [](Term each) { return !each.is(Op::Var); });
        given = without(given, variables);
        for (const Term each : in_order_) {
            if (!each.is(Op::Var)) given = both(given, negation(without(each, variables)));
        }
        return {without(given, {}), without(left, set_), without(right, set_)};
    }

private:
    TermSet set_;
    std::vector<Term> in_order_;
};

// Each part of a rule as a value, and as when it is poison and undefined.
class Model {
public:
    Model(const Dialect& dialect, const DialectInstance& instance)
        : dialect_(dialect),
          instance_(instance),
          context_(instance.guard.context()),
          claims_(context_.truth(true)) {
        const std::vector<bool> is_exposed = exposed_parts();
        for (size_t i = 0; i < instance.parts.size(); i++) add(i, is_exposed[i]);
    }

    std::vector<Query> queries() const {
        const Outcome& before = outcomes_[instance_.pattern];
        const Outcome& after = outcomes_[instance_.replacement];
        const Term no = context_.truth(false);
        TermMap<Term> answers;
        for (const auto& [name, call] : instance_.guard_calls)
            answers[context_.variable(name, Elem::Bool)] = outcomes_[call].value;
        const Term given = both(substitute(instance_.guard, answers), claims_);
        Denials denials;
        denials.add(undefined(true));
        std::vector<Query> all{denials.query(given, undefined(false), no)};
        // What one query shows, the next may assume.
        denials.add(undefined(false));
        denials.add(before.poison);
        all.push_back(denials.query(given, after.poison, no));
        denials.add(after.poison);
        denials.add(before.arbitrary);
        all.push_back(denials.query(given, before.value, after.value));
        return all;
    }

    std::string explain(Assignment values) const {
        for (const Term each : unknowns_) values.try_emplace(each, Scalar{each.elem(), 0});
        const auto holds = [&](Term condition) {
            return evaluate(condition, values) == Scalar::truth(true);
        };
        const auto shown = [&](size_t part) -> std::string {
            const std::optional<Scalar> value = evaluate(outcomes_[part].value, values);
            return holds(outcomes_[part].poison) ? "poison"
                                                 : (value ? value_text(*value) : "a value");
        };
        std::vector<std::string> given;
        for (size_t i = 0; i < outcomes_.size(); i++) {
            const RulePart& part = instance_.parts[i];
            const bool is_chosen =
                outcomes_[i].arbitrary && holds(outcomes_[i].arbitrary) && i != instance_.pattern;
            if ((part.kind != Kind::Call && !part.name.empty()) || is_chosen)
                given.push_back(fmt::format("{} = {}", name_of_part(i), shown(i)));
        }
        std::ranges::sort(given);
        for (const auto& [part, flag, is_set] : further_flags_) {
            if (holds(is_set))
                given.push_back(fmt::format("{} also {}", name_of_part(part),
                                            dialect_.flag_names(flag).front()));
        }
        return fmt::format("{}the pattern is {} but the replacement is {}",
                           given.empty() ? "" : fmt::format("with {}, ", fmt::join(given, ", ")),
                           shown(instance_.pattern),
                           holds(undefined(false)) ? "undefined" : shown(instance_.replacement));
    }

private:
    struct Outcome {
        Term value;
        Term poison;
        Term undefined;
        Term arbitrary;
    };
    struct FurtherFlag {
        size_t part;
        FlagSet flag;
        Term is_set;
    };

    static std::string value_text(Scalar value) {
        const int width = bit_width(value.elem);
        const bool looks_negative =
            unsigned_ints.has(value.elem) && value.integer() >> (width - 1) != 0;
        return looks_negative
                   ? fmt::format("{} ({})", to_string(value), value.integer() - (Wide{1} << width))
                   : to_string(value);
    }

    std::string name_of_part(size_t number) const {
        const RulePart& part = instance_.parts[number];
        if (!part.name.empty()) return part.name;
        return fmt::format("the {} {}", instance_.is_matched(number) ? "matched" : "new",
                           part.callee->name);
    }

    // A matched node may have flags that the pattern does not name. They only make the pattern
    // poison more often, so they matter where something else sees the node too: a guard's claim, an
    // operator that turns poison into a value, or the replacement. That keeps them only on a strict
    // part.
    std::vector<bool> exposed_parts() const {
        const std::vector<size_t> uses = instance_.occurrences(instance_.replacement);
        const std::vector<bool> is_strict = instance_.strict_parts();
        std::vector<bool> is_exposed(uses.size());
        for (size_t i = uses.size(); i-- > 0;) {
            const RulePart& part = instance_.parts[i];
            if (part.kind != Kind::Call) continue;
            const bool is_guard = part.callee->kind == Declaration::Kind::Guard;
            if (is_guard ? !part.meaning().value.is_constant(1)
                         : part.is_arbitrary() || (uses[i] > 0 && is_strict[i]))
                is_exposed[i] = true;
            for (const size_t operand : part.operands)
                is_exposed[operand] = is_exposed[operand] || is_exposed[i];
        }
        return is_exposed;
    }

    Term unknown(Term variable) { return unknowns_.emplace_back(variable); }
    // No rule can write these names.
    Term unknown(std::string_view role, size_t part, Elem type) {
        return unknown(context_.variable(fmt::format("{}'{}", role, part), type));
    }

    void add(size_t number, bool is_exposed) {
        const RulePart& part = instance_.parts[number];
        const Term no = context_.truth(false);
        Outcome outcome{part.constant, no, no, no};
        if (part.kind == Kind::Constant && part.constant.is(Op::Var)) unknown(part.constant);
        if (part.kind == Kind::Variable) {
            outcome.value = unknown(context_.variable(part.name, part.type));
            outcome.poison = unknown(poison_of(outcome.value));
        }
        if (part.kind == Kind::Call) outcome = call(number, is_exposed);
        outcomes_.push_back(outcome);
    }

    Outcome call(size_t number, bool is_exposed) {
        const RulePart& part = instance_.parts[number];
        const Meaning& meaning = part.meaning();
        const Term no = context_.truth(false);
        TermMap<Term> arguments;
        Term has_poison = no;
        for (size_t i = 0; i < part.operands.size(); i++) {
            const Outcome& operand = outcomes_[part.operands[i]];
            arguments[meaning.parameters[i]] = operand.value;
            arguments[poison_of(meaning.parameters[i])] = operand.poison;
            has_poison = either(has_poison, operand.poison);
        }
        const auto at_arguments = [&](Term term) { return substitute(term, arguments); };
        if (part.callee->kind == Declaration::Kind::Guard)
            return {either(has_poison, at_arguments(meaning.value)), no, no, no};
        if (part.callee->kind == Declaration::Kind::Constructor) {
            const Term result = arguments[result_variable(context_, part.type)] =
                unknown("result", number, part.type);
            claims_ = both(claims_, either(has_poison, at_arguments(meaning.value)));
            return {result, has_poison, no, negation(has_poison)};
        }
        Outcome outcome{at_arguments(meaning.value), at_arguments(meaning.poison),
                        at_arguments(meaning.undefined), at_arguments(meaning.arbitrary)};
        for (const auto& [flag, condition] : meaning.poison_by_flag) {
            if ((part.flags & flag) != 0) {
                outcome.poison = either(outcome.poison, at_arguments(condition));
            } else if (is_exposed && instance_.is_matched(number)) {
                const Term is_set = unknown(dialect_.flag_names(flag).front(), number, Elem::Bool);
                further_flags_.push_back({number, flag, is_set});
                outcome.poison = either(outcome.poison, both(is_set, at_arguments(condition)));
            }
        }
        // An inner choice is made already, and other users may have seen it. That of the root is
        // the replacement's to make.
        if (part.is_arbitrary())
            outcome.value =
                select(outcome.arbitrary, unknown("choice", number, part.type), outcome.value);
        return outcome;
    }

    // Of the parts that are matched, or of those that are new.
    Term undefined(bool is_matched) const {
        Term any = context_.truth(false);
        for (size_t i = 0; i < outcomes_.size(); i++) {
            if (instance_.is_matched(i) == is_matched) any = either(any, outcomes_[i].undefined);
        }
        return any;
    }

    const Dialect& dialect_;
    const DialectInstance& instance_;
    Context& context_;
    Term claims_;  // Of the constructors.
    std::vector<Outcome> outcomes_;
    std::vector<Term> unknowns_;
    std::vector<FurtherFlag> further_flags_;
};

DialectInstance swapping(const Dialect& dialect, const Declaration& op, size_t typing,
                         FlagSet flags) {
    const Meaning& meaning = op.typings[typing];
    const Elem type = meaning.parameters.front().elem();
    DialectInstance instance{
        dialect.types.at(type), type, {}, 2, 3, meaning.value.context().truth(true)};
    for (const Term each : meaning.parameters)
        instance.parts.push_back({Kind::Variable, type, std::string(each.name())});
    for (const size_t first : {0, 1})
        instance.parts.push_back(
            {Kind::Call, meaning.result, "", {}, &op, typing, flags, {first, 1 - first}});
    return instance;
}

}  // namespace

std::vector<RefinementQuery> refinement_queries(const Dialect& dialect,
                                                const DialectInstance& instance) {
    constexpr std::array<std::string_view, 3> aspects{"defined", "poison", "value"};
    const auto model = std::make_shared<const Model>(dialect, instance);
    const std::vector<Query> queries = model->queries();
    std::vector<RefinementQuery> open;
    for (size_t i = 0; i < queries.size(); i++) {
        if (queries[i].left == queries[i].right) continue;
        open.push_back({aspects.at(i), queries[i],
                        [model](const Assignment& values) { return model->explain(values); }});
    }
    return open;
}

DialectRuleset commutativity_claims(const Dialect& dialect) {
    DialectRuleset claims{dialect.name, {}, &dialect};
    for (const Declaration& op : dialect.declarations) {
        if (!op.commutes) continue;
        DialectRule& rule = claims.rules.emplace_back();
        rule.heading.name = op.name + " commutes";
        rule.heading.where = op.where;
        for (size_t typing = 0; typing < op.typings.size(); typing++) {
            rule.instances.push_back(swapping(dialect, op, typing, 0));
            for (const auto& entry : op.typings[typing].poison_by_flag)
                rule.instances.push_back(swapping(dialect, op, typing, entry.first));
        }
    }
    return claims;
}

}  // namespace pleat
