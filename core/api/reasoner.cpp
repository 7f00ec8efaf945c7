#include <fmt/format.h>

#include "core/api/access.h"
#include "core/compile/simplify.h"
#include "core/elaborate/elaborate.h"
#include "core/reason/bounds.h"
#include "core/syntax/print.h"

namespace pleat {
namespace {

Term counter_of(Expr variable, Range range, std::string_view use) {
    const Term term = checked_index(variable, range.begin.context(), use);
    if (!term.is(Op::Var) || uses(range.begin, term) || uses(range.end, term))
        throw Error(fmt::format("{} needs a variable, and a range that does not use it", use));
    return term;
}

}  // namespace

Reasoner::State::State(Context& context, Oracle& oracle, Rules rules)
    : context(context),
      oracle(oracle),
      rules(std::move(rules)),
      simplifier(with_guards(with_additions(simplifier_rules(), this->rules))),
      simplify(context, simplifier, oracle) {}

std::unique_ptr<Reasoner> Access::borrowing(Context& context, Oracle& oracle, const Rules& rules) {
    return std::unique_ptr<Reasoner>(
        new Reasoner(std::make_unique<Reasoner::State>(context, oracle, rules)));
}

Reasoner::Scope::Scope(Reasoner& reasoner)
    : reasoner_(reasoner), mark_(reasoner.state_->oracle.facts().mark()) {}
Reasoner::Scope::~Scope() {
    Facts& facts = reasoner_.state_->oracle.facts();
    facts.restore(std::min(mark_, facts.mark()));
}

Reasoner::Reasoner() : Reasoner(Rules()) {}
Reasoner::Reasoner(const Rules& rules) {
    auto own = std::make_unique<State::Own>();
    state_ = std::make_unique<State>(own->context, own->oracle, rules);
    declare_operators(own->context, state_->simplifier);
    state_->own = std::move(own);
}
Reasoner::Reasoner(std::unique_ptr<State> state) : state_(std::move(state)) {}
Reasoner::~Reasoner() = default;

Expr Reasoner::variable(std::string_view name, std::string_view type) {
    if (!type_named(type)) throw unknown_type({}, type);
    Term term;
    ErrorList().attempt(
        [&] { term = parse_term(state_->context, fmt::format("{}:{}", name, type)); });
    if (!term || !term.is(Op::Var) || term.name() != name)
        throw Error(fmt::format("'{}' is not a name for a variable", name));
    return Access::expr(term);
}

Expr Reasoner::constant(int64_t index) {
    return Access::expr(state_->context.index(index));
}

Expr Reasoner::parse(std::string_view expression) {
    return Access::expr(parse_term(state_->context, std::string(expression)));
}

void Reasoner::assume(Expr condition) {
    state_->oracle.facts().assume(
        state_->simplify(checked(condition, state_->context, only_bool, "assume")));
}

Expr Reasoner::simplify(Expr expression) {
    return Access::expr(state_->simplify(
        checked(expression, state_->context, scalars | ElemSet{Elem::Tuple}, "simplify")));
}

Expr Reasoner::rewrite(Expr expression, std::string_view ruleset) {
    if (ruleset == state_->simplifier.name()) return simplify(expression);
    const Ruleset rules = state_->ruleset_named(ruleset);
    Rewriter rewriter(state_->context, rules, state_->oracle);
    rewriter.observe(state_->observer);
    return Access::expr(
        rewriter(checked(expression, state_->context, scalars | ElemSet{Elem::Tuple}, "rewrite")));
}

Reasoner::Decision Reasoner::prove(Expr claim) {
    const Term term = checked(claim, state_->context, only_bool, "prove");
    const Term simplified = state_->simplify(term);
    // The claim as written is what a counterexample must give values for.
    const Proof proof = state_->oracle.prove(simplified) ? Proof{Verdict::Yes, Tier::Facts, {}}
                                                         : state_->oracle.prove(term);
    Decision decision{static_cast<Truth>(proof.verdict), {}};
    for (const auto& [variable, value] : proof.counterexample)
        decision.counterexample[std::string(variable.name())] = to_string(value);
    return decision;
}

Reasoner::Limits<int64_t> Reasoner::constant_bounds(Expr integer) {
    const Interval range = state_->oracle.constant_bounds(
        state_->simplify(checked(integer, state_->context, integers, "constant_bounds")));
    const auto end = [](Wide value) {
        return value == static_cast<int64_t>(value) ? std::optional(static_cast<int64_t>(value))
                                                    : std::nullopt;
    };
    return {end(range.low), end(range.high)};
}

Reasoner::Limits<Expr> Reasoner::bounds(Expr term, Expr variable, Expr begin, Expr end) {
    const Range range{checked_index(begin, state_->context, "bounds"),
                      checked_index(end, state_->context, "bounds")};
    const Term counter = counter_of(variable, range, "bounds");
    const FactScope scope(state_->oracle.facts());
    state_->oracle.facts().rebind(counter);
    const Bounds found =
        bounds_over(state_->simplify(checked_index(term, state_->context, "bounds")), counter,
                    Bounds::of(range), state_->oracle, Ends::Unchecked);
    const auto limit = [&](Term each) {
        return each ? std::optional(Access::expr(state_->simplify(each))) : std::nullopt;
    };
    return {limit(found.low), limit(found.high)};
}

Reasoner::Trend Reasoner::trend(Expr term, Expr variable, Expr begin, Expr end) {
    const Range range{checked_index(begin, state_->context, "trend"),
                      checked_index(end, state_->context, "trend")};
    return static_cast<Trend>(
        state_->oracle.direction(checked_index(term, state_->context, "trend"),
                                 counter_of(variable, range, "trend"), range));
}

void Reasoner::watch(std::function<void(const Firing&)> observer) {
    state_->observer = nullptr;
    if (observer) {
        state_->observer = [observer = std::move(observer),
                            &facts = state_->oracle.facts()](const pleat::Firing& firing) {
            Firing shown{std::string(firing.rule),
                         Access::expr(firing.before),
                         Access::expr(firing.after),
                         {}};
            for (const auto& [name, value] : firing.bindings)
                shown.bindings.emplace(name, Access::expr(value));
            const FactScope scope(facts);
            observer(shown);
        };
    }
    state_->simplify.observe(state_->observer);
    if (state_->compilation != nullptr) state_->compilation->observe(state_->observer);
}

Reasoner::Statistics Reasoner::statistics() const {
    const OracleCounts& counts = state_->oracle.counts();
    return {counts.by_facts, counts.by_solver, counts.from_cache};
}

}  // namespace pleat
