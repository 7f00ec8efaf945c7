#include "core/dialect/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <functional>

#include "core/term/build.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

// Each doubles the ways in which a match is tried.
constexpr int most_choices = 12;

using Kind = RulePart::Kind;
using TypedTerm = std::pair<TermRegister, Elem>;

// Tests the shape from the top down, since most matches fail there and rules share those steps.
// Literals, types and guards follow.
class DialectPlanner {
public:
    // A choice cannot be shared, so an operator at the root that commutes gets a plan for each
    // order.
    DialectPlanner(const DialectInstance& instance, bool swaps_root)
        : instance_(instance),
          swaps_root_(swaps_root),
          uses_(instance.occurrences(instance.replacement)),
          is_strict_(instance.strict_parts()) {}

    Plan plan() {
        match(instance_.pattern, TermRegister::Subject);
        for (; !open_.empty(); open_.pop_front()) match_operands(open_.front());
        for (const auto& [part, term] : terms_) {
            if (const FlagSet flags = instance_.parts[part].flags)
                emit(step::HasFlags{term, flags});
        }
        bind_rule_type();
        for (const auto& [constant, value] : equalities_)
            emit(step::Equals{constant, constant_recipe(value)});
        match_types();
        std::vector<Term> guards = conjuncts(instance_.guard);
        std::ranges::stable_sort(guards, {}, [&](Term each) { return calls_guard(each); });
        for (const Term each : guards) emit(step::Guard{condition(each)});
        for (const auto& [part, term] : terms_) {
            if (must_be_stable(part)) emit(step::IsStable{term});
        }
        step::Replace replace{};
        replace.replacement = built(instance_.replacement);
        emit(std::move(replace));
        return plan_;
    }

private:
    void emit(Step step) { plan_.steps.push_back(std::move(step)); }
    template <typename Register>
    Register new_register() {
        return static_cast<Register>(plan_.registers++);
    }

    static OperatorId id_of(const RulePart& call, Op role, FlagSet flags = 0) {
        return {.op = role,
                .name = call.callee->name,
                .is_constructor = call.callee->kind == Declaration::Kind::Constructor,
                .number = call.callee->number,
                .flags = flags};
    }

    void match(size_t number, TermRegister term) {
        const RulePart& part = instance_.parts[number];
        const auto [first, is_new] = terms_.try_emplace(number, term);
        if (part.kind == Kind::Constant) {
            const auto constant = new_register<ConstantRegister>();
            emit(step::IsConstant{term, constant});
            if (!is_new || part.name.empty()) {
                // Constants that are equal have one type.
                equalities_.emplace_back(constant, part.constant);
                return;
            } else {
                matched_.variables[part.constant.symbol()] = constant;
            }
        } else if (!is_new) {
            return emit(step::Same{term, first->second});
        } else if (part.kind == Kind::Call) {
            emit(step::IsOperator{term, id_of(part, Op::Declared), std::nullopt});
            open_.push_back(number);
        }
        types_.emplace_back(term, part.type);
    }

    // Whether the other order of the operands could match where this one does not.
    bool order_matters(const RulePart& call) const {
        if (!call.callee->commutes || call.operands.front() == call.operands.back()) return false;
        return !std::ranges::all_of(call.operands, [&](size_t operand) {
            return instance_.parts[operand].kind == Kind::Variable && is_free(operand);
        });
    }

    bool is_free(size_t variable) const {
        const auto names_it = [&](const auto& call) {
            return std::ranges::count(instance_.parts[call.second].operands, variable) > 0;
        };
        return instance_.occurrences(instance_.pattern)[variable] == 1 &&
               std::ranges::none_of(instance_.guard_calls, names_it);
    }

    void match_operands(size_t number) {
        const RulePart& call = instance_.parts[number];
        const TermRegister term = terms_.at(number);
        std::vector<size_t> wanted = call.operands;
        std::vector<TermRegister> operands(wanted.size());
        for (TermRegister& each : operands) each = new_register<TermRegister>();
        const bool is_root = term == TermRegister::Subject;
        if (is_root && swaps_root_ && order_matters(call)) std::ranges::reverse(wanted);
        if (!is_root && order_matters(call)) {
            emit(step::EitherWay{term, operands.front(), operands.back()});
        } else {
            for (size_t i = 0; i < operands.size(); i++) emit(step::Operand{term, i, operands[i]});
        }
        for (size_t i = 0; i < operands.size(); i++) match(wanted[i], operands[i]);
    }

    void bind_rule_type() {
        const auto first = std::ranges::find(types_, instance_.type, &TypedTerm::second);
        if (first == types_.end()) return;
        emit(step::BindRuleType{first->first, {}});
        matched_.rule_type = instance_.type;
        types_.erase(first);
    }

    // The host's IR may have typings that the dialect does not, so no type is taken on trust.
    void match_types() {
        for (const auto& [term, type] : types_)
            emit(type == instance_.type ? Step(step::HasRuleType{term}) : step::IsType{term, type});
    }

    // As a negation, -1 reads the same at every width, so the rule's types share one plan.
    Recipe constant_recipe(Term constant) const {
        const Elem type = constant.elem();
        if (!constant.is(Op::Const) || !unsigned_ints.has(type) ||
            constant.value().integer() <= highest(type) / 2)
            return matched_.recipe(constant);
        return matched_.recipe(
            -constant.context().constant(Scalar::wrapped(type, -constant.value().integer())));
    }

    bool calls_guard(Term condition) const {
        return std::ranges::any_of(find_all(condition, Op::Var), [&](Term each) {
            return instance_.guard_calls.contains(each.symbol());
        });
    }

    Recipe over(decltype(Recipe::head) head, Elem type, std::vector<Recipe> operands) const {
        return {.head = std::move(head),
                .operands = std::move(operands),
                .elem = type == matched_.rule_type ? Elem::None : type,
                .is_constant = false};
    }

    Recipe condition(Term term) const {
        if (!calls_guard(term)) return matched_.recipe(term);
        if (!term.is(Op::Var))
            return over(OperatorId{term.op()}, Elem::Bool,
                        {condition(term.left()), condition(term.right())});
        const RulePart& call = instance_.parts[instance_.guard_calls.at(term.symbol())];
        std::vector<Recipe> arguments(call.operands.size());
        std::ranges::transform(call.operands, arguments.begin(),
                               [&](size_t each) { return found(each); });
        return over(id_of(call, Op::Guard), Elem::Bool, arguments);
    }

    // A constant, or a part of the pattern.
    Recipe found(size_t number) const {
        const RulePart& part = instance_.parts[number];
        if (part.kind == Kind::Constant) return constant_recipe(part.constant);
        return {.head = terms_.at(number), .is_constant = false};
    }

    // A flag that the pattern does not name could make the replacement poison, and the pattern not.
    bool may_gain_poison(size_t number) const {
        const RulePart& part = instance_.parts[number];
        return part.kind == Kind::Call && !is_strict_[number] && !part.is_arbitrary() &&
               (part.flags != part.callee->flags ||
                std::ranges::any_of(part.operands,
                                    [&](size_t each) { return may_gain_poison(each); }));
    }

    // Whether the part is at or below the root, by a path with no barrier on it.
    bool reaches(size_t root, size_t part, const std::function<bool(size_t)>& is_barrier) const {
        std::vector<bool> is_reached(instance_.parts.size());
        is_reached[root] = true;
        for (size_t each = root; each > part; each--) {
            if (!is_reached[each] || is_barrier(each)) continue;
            for (const size_t operand : instance_.parts[each].operands) is_reached[operand] = true;
        }
        return is_reached[part];
    }

    // The proof takes a `freeze` of a variable for the variable itself, unless that is poison. A
    // use beside the `freeze` may see another value, and a second `freeze` would not help.
    bool must_be_stable(size_t variable) const {
        if (instance_.parts[variable].kind != Kind::Variable) return false;
        const auto is_arbitrary = [&](size_t each) { return instance_.parts[each].is_arbitrary(); };
        for (size_t choice = variable; choice <= instance_.pattern; choice++) {
            if (!is_arbitrary(choice) || instance_.occurrences(choice)[variable] == 0) continue;
            const auto is_choice = [&](size_t each) { return each == choice; };
            if (choice == instance_.pattern
                    ? reaches(instance_.replacement, variable, is_arbitrary)
                    : reaches(instance_.pattern, variable, is_choice) ||
                          reaches(instance_.replacement, variable, is_choice))
                return true;
        }
        return false;
    }

    bool holds_repeated_variable(size_t number) const {
        const RulePart& part = instance_.parts[number];
        if (part.kind == Kind::Variable) return uses_[number] > 1;
        return !part.is_arbitrary() && std::ranges::any_of(part.operands, [&](size_t each) {
            return holds_repeated_variable(each);
        });
    }

    Recipe built(size_t number) const {
        const RulePart& part = instance_.parts[number];
        const bool is_matched = instance_.is_matched(number);
        const bool is_trimmed = is_matched && may_gain_poison(number);
        if (part.kind == Kind::Constant ||
            (is_matched && !is_trimmed && !holds_repeated_variable(number)))
            return found(number);
        if (part.kind == Kind::Variable)
            return over(Recipe::Reuse::Repeated, part.type, {found(number)});
        Recipe call = over(id_of(part, Op::Declared, part.flags), part.type, {});
        for (const size_t each : part.operands) call.operands.push_back(built(each));
        if (!is_matched) return call;
        return over(is_trimmed ? Recipe::Reuse::Trimmed : Recipe::Reuse::Kept, part.type,
                    {found(number), call});
    }

    const DialectInstance& instance_;
    bool swaps_root_;
    std::vector<size_t> uses_;  // Of each part, by the replacement.
    std::vector<bool> is_strict_;
    Plan plan_{Op::Declared};
    Matched matched_;
    std::map<size_t, TermRegister> terms_;  // By part.
    std::deque<size_t> open_;               // Calls whose operands are still to match.
    std::vector<TypedTerm> types_;
    std::vector<std::pair<ConstantRegister, Term>> equalities_;
};

}  // namespace

std::vector<Plan> plans_for(const DialectRule& rule) {
    std::vector<Plan> plans;
    std::vector<ElemSet> types;
    for (const bool swaps_root : {false, true}) {
        for (const DialectInstance& instance : rule.instances) {
            Plan plan = DialectPlanner(instance, swaps_root).plan();
            const auto is_choice = [](const Step& each) {
                return std::holds_alternative<step::EitherWay>(each);
            };
            if (std::ranges::count_if(plan.steps, is_choice) > most_choices)
                throw Error(
                    rule.heading.where,
                    fmt::format("a pattern has at most {} operators that commute, besides its root",
                                most_choices));
            const size_t group = std::ranges::find(plans, plan) - plans.begin();
            if (group == plans.size()) {
                plans.push_back(std::move(plan));
                types.emplace_back();
            }
            types[group] = types[group] | ElemSet{instance.type};
        }
    }
    for (size_t i = 0; i < plans.size(); i++) {
        for (Step& each : plans[i].steps) {
            if (auto* bind = std::get_if<step::BindRuleType>(&each)) bind->types = types[i];
        }
        std::get<step::Replace>(plans[i].steps.back()).rule = rule.heading.name;
    }
    return plans;
}

size_t root_of(const Plan& plan) {
    return std::get<step::IsOperator>(plan.steps.front()).id.number;
}

}  // namespace pleat
