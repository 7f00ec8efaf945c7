// The public interface: it checks what the private one takes on trust.
#include "pleat/reasoner.h"

#include <fmt/core.h>

#include "core/analysis/bounds.h"
#include "core/simplify.h"
#include "core/syntax/elaborate.h"
#include "core/syntax/print.h"

namespace pleat {

struct ExprAccess {
    static Expr of(Term term) { return Expr(std::bit_cast<const Node*>(term)); }
    static Term term(Expr expression) { return Term(expression.node_); }
};

namespace {

Term checked(Expr expression, const Context& context, ElemSet allowed, std::string_view use) {
    const Term term = ExprAccess::term(expression);
    if (&term.context() != &context)
        throw Error(fmt::format("{} was given a term of another Reasoner", use));
    if (!allowed.has(term.elem()))
        throw Error(fmt::format("type clash: {} is not defined on {}", use, name_of(term.type())));
    return term;
}

std::pair<Term, Term> of_one_type(Expr a, Expr b, ElemSet allowed, std::string_view use) {
    const Term left = checked(a, ExprAccess::term(b).context(), allowed, use);
    const Term right = ExprAccess::term(b);
    if (left.type() != right.type())
        throw Error(fmt::format("type clash: {} of {} and {}", use, name_of(left.type()),
                                name_of(right.type())));
    return {left, right};
}

Expr binary(Op op, Expr a, Expr b) {
    const auto [left, right] = of_one_type(a, b, info(op).operands, info(op).spelling);
    return ExprAccess::of(make(op, {left, right}));
}

Expr unary(Op op, Expr a) {
    return ExprAccess::of(
        make(op, {of_one_type(a, a, info(op).operands, info(op).spelling).first}));
}

Expr literal(Expr model, int64_t value) {
    const Term term = ExprAccess::term(model);
    const std::optional<Scalar> fitted = literal_value(std::to_string(value), term.elem());
    if (!fitted)
        throw Error(fmt::format("the literal {} does not fit in {}", value, name_of(term.type())));
    return ExprAccess::of(term.context().constant(*fitted, term.type().lanes));
}

}  // namespace

std::string Expr::str() const {
    return to_string(Term(node_));
}

#define PLEAT_DEFINE(function, op, first, second) \
    Expr function(Expr a, Expr b) {               \
        return binary(Op::op, first, second);     \
    }                                             \
    Expr function(Expr a, int64_t b) {            \
        return function(a, literal(a, b));        \
    }                                             \
    Expr function(int64_t a, Expr b) {            \
        return function(literal(b, a), b);        \
    }
PLEAT_DEFINE(operator+, Add, a, b)
PLEAT_DEFINE(operator-, Sub, a, b)
PLEAT_DEFINE(operator*, Mul, a, b)
PLEAT_DEFINE(operator/, Div, a, b)
PLEAT_DEFINE(operator%, Mod, a, b)
PLEAT_DEFINE(operator==, Eq, a, b)
PLEAT_DEFINE(operator!=, Ne, a, b)
PLEAT_DEFINE(operator<, Lt, a, b)
PLEAT_DEFINE(operator<=, Le, a, b)
PLEAT_DEFINE(operator>, Lt, b, a)
PLEAT_DEFINE(operator>=, Le, b, a)
PLEAT_DEFINE(min, Min, a, b)
PLEAT_DEFINE(max, Max, a, b)
#undef PLEAT_DEFINE

Expr operator-(Expr a) {
    return unary(Op::Neg, a);
}
Expr operator!(Expr a) {
    return unary(Op::Not, a);
}
Expr operator&&(Expr a, Expr b) {
    return binary(Op::And, a, b);
}
Expr operator||(Expr a, Expr b) {
    return binary(Op::Or, a, b);
}

Expr select(Expr condition, Expr a, Expr b) {
    const auto [first, second] = of_one_type(a, b, scalars, "select");
    const Term choice = checked(condition, first.context(), only_bool, "the condition of select");
    if (choice.type().lanes != first.type().lanes)
        throw Error("type clash: the operands of select differ in their number of lanes");
    return ExprAccess::of(select(choice, first, second));
}

Expr substitute(Expr expression, Expr variable, Expr value) {
    const auto [from, to] = of_one_type(variable, value, scalars, "substitute");
    if (!from.is(Op::Var)) throw Error("substitute replaces a variable");
    return ExprAccess::of(
        substitute(checked(expression, from.context(), scalars, "substitute"), from, to));
}

struct Reasoner::State {
    Context context;
    Oracle oracle;
    Rewriter simplify{context, simplifier_rules(), oracle};

    Term index(Expr expression, std::string_view use) {
        const Term term = checked(expression, context, {Elem::Index}, use);
        if (term.type().is_vector())
            throw Error(fmt::format("type clash: {} is not defined on vectors", use));
        return term;
    }

    Term counter(Expr variable, Range range, std::string_view use) {
        const Term term = index(variable, use);
        if (!term.is(Op::Var) || uses(range.begin, term) || uses(range.end, term))
            throw Error(fmt::format("{} needs a variable, and a range that does not use it", use));
        return term;
    }
};

Reasoner::Scope::Scope(Reasoner& reasoner)
    : reasoner_(reasoner), mark_(reasoner.state_->oracle.facts().mark()) {}
Reasoner::Scope::~Scope() {
    Facts& facts = reasoner_.state_->oracle.facts();
    facts.restore(std::min(mark_, facts.mark()));
}

Reasoner::Reasoner() : state_(std::make_unique<State>()) {}
Reasoner::~Reasoner() = default;

Expr Reasoner::variable(std::string_view name, std::string_view type) {
    const Term term = parse_term(state_->context, fmt::format("{}:{}", name, type));
    if (!term.is(Op::Var) || term.name() != name)
        throw Error(fmt::format("'{}' is not a name for a variable", name));
    return ExprAccess::of(term);
}

Expr Reasoner::constant(int64_t index) {
    return ExprAccess::of(state_->context.index(index));
}

Expr Reasoner::parse(std::string_view expression) {
    return ExprAccess::of(parse_term(state_->context, std::string(expression)));
}

void Reasoner::assume(Expr condition) {
    state_->oracle.facts().assume(
        state_->simplify(checked(condition, state_->context, only_bool, "assume")));
}

Expr Reasoner::simplify(Expr expression) {
    return ExprAccess::of(state_->simplify(
        checked(expression, state_->context, scalars | ElemSet{Elem::Tuple}, "simplify")));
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
    const Range range{state_->index(begin, "bounds"), state_->index(end, "bounds")};
    const Term counter = state_->counter(variable, range, "bounds");
    const FactScope scope(state_->oracle.facts());
    state_->oracle.facts().rebind(counter);
    const Bounds found = bounds_over(state_->simplify(state_->index(term, "bounds")), counter,
                                     Bounds::of(range), state_->oracle);
    const auto limit = [&](Term each) {
        return each ? std::optional(ExprAccess::of(state_->simplify(each))) : std::nullopt;
    };
    return {limit(found.low), limit(found.high)};
}

Reasoner::Trend Reasoner::trend(Expr term, Expr variable, Expr begin, Expr end) {
    const Range range{state_->index(begin, "trend"), state_->index(end, "trend")};
    return static_cast<Trend>(state_->oracle.direction(
        state_->index(term, "trend"), state_->counter(variable, range, "trend"), range));
}

Reasoner::Statistics Reasoner::statistics() const {
    const OracleCounts& counts = state_->oracle.counts();
    return {counts.by_facts, counts.by_solver, counts.from_cache};
}

}  // namespace pleat
