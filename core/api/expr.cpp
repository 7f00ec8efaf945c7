#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>

#include "core/api/access.h"
#include "core/elaborate/elaborate.h"
#include "core/syntax/print.h"

namespace pleat {
namespace {

// clang-format off
#define PLEAT_SAME(name) std::pair(Elem::name, Expr::Element::name)
constexpr std::array elements{
    PLEAT_SAME(Bool), PLEAT_SAME(Index), PLEAT_SAME(I8), PLEAT_SAME(I16), PLEAT_SAME(I32),
    PLEAT_SAME(I64), PLEAT_SAME(U8), PLEAT_SAME(U16), PLEAT_SAME(U32), PLEAT_SAME(U64),
    PLEAT_SAME(F32), PLEAT_SAME(F64)};
#undef PLEAT_SAME
#define PLEAT_SAME(name) std::pair(Op::name, Expr::Op::name)
constexpr std::array opcodes{
    std::pair(Op::Const, Expr::Op::Constant), std::pair(Op::Var, Expr::Op::Variable),
    PLEAT_SAME(Read), PLEAT_SAME(Load), PLEAT_SAME(Cast), PLEAT_SAME(Select), PLEAT_SAME(Ramp),
    PLEAT_SAME(Broadcast), PLEAT_SAME(Tuple), PLEAT_SAME(Part), PLEAT_SAME(Add), PLEAT_SAME(Sub),
    PLEAT_SAME(Mul), PLEAT_SAME(Div), PLEAT_SAME(Mod), PLEAT_SAME(Neg), PLEAT_SAME(Min),
    PLEAT_SAME(Max), PLEAT_SAME(Abs), PLEAT_SAME(Eq), PLEAT_SAME(Ne), PLEAT_SAME(Lt), PLEAT_SAME(Le),
    PLEAT_SAME(And), PLEAT_SAME(Or), PLEAT_SAME(Not), PLEAT_SAME(BitAnd), PLEAT_SAME(BitOr),
    PLEAT_SAME(BitXor), PLEAT_SAME(BitNot), PLEAT_SAME(Shl), PLEAT_SAME(Shr)};
#undef PLEAT_SAME
// clang-format on

std::pair<Term, Term> of_one_type(Expr a, Expr b, ElemSet allowed, std::string_view use) {
    const Term left = checked(a, Access::term(b).context(), allowed, use);
    const Term right = Access::term(b);
    if (left.type() != right.type())
        throw Error(fmt::format("type clash: {} of {} and {}", use, name_of(left.type()),
                                name_of(right.type())));
    return {left, right};
}

Expr binary(Op op, Expr a, Expr b) {
    const auto [left, right] = of_one_type(a, b, info(op).operands, info(op).spelling);
    return Access::expr(make(op, {left, right}));
}

Expr unary(Op op, Expr a) {
    return Access::expr(make(op, {of_one_type(a, a, info(op).operands, info(op).spelling).first}));
}

template <typename Number>
Expr literal(Expr model, Number value) {
    const Term term = Access::term(model);
    if constexpr (std::same_as<Number, int64_t>) {
        if (term.elem() == Elem::Index) return Access::expr(like(term, value));
    }
    const std::optional<Scalar> fitted = literal_value(fmt::format("{}", value), term.elem());
    if (!fitted)
        throw Error(fmt::format("the literal {} does not fit in {}", value, name_of(term.type())));
    return Access::expr(term.context().constant(*fitted, term.type().lanes));
}

}  // namespace

Term checked(Expr expression, const Context& context, ElemSet allowed, std::string_view use) {
    const Term term = Access::term(expression);
    if (&term.context() != &context)
        throw Error(fmt::format("{} was given a term of another Reasoner", use));
    if (term.type().is_array())
        throw Error(fmt::format("type clash: {} is not defined on an array", use));
    if (!allowed.has(term.elem()))
        throw Error(fmt::format("type clash: {} is not defined on {}{}", use, name_of(term.type()),
                                allowed.members().size() == 1
                                    ? fmt::format(", but on {}", name_of(allowed.members()[0]))
                                    : ""));
    return term;
}

Term checked_index(Expr expression, const Context& context, std::string_view use) {
    const Term term = checked(expression, context, {Elem::Index}, use);
    if (term.type().is_vector())
        throw Error(fmt::format("type clash: {} is not defined on vectors", use));
    return term;
}

std::vector<Expr> expressions_of(Terms terms) {
    std::vector<Expr> all;
    all.reserve(terms.size());
    for (const Term each : terms) all.push_back(Access::expr(each));
    return all;
}

std::string Expr::str() const {
    return to_string(Term(node_));
}

std::string Expr::type() const {
    return name_of(Term(node_).type());
}

std::string_view Expr::op() const {
    const Term term(node_);
    return term.is(pleat::Op::Declared) ? term.name() : info(term.op()).spelling;
}

Type private_type(Expr::Type type) {
    for (const auto& [elem, element] : elements) {
        if (element == type.element && type.lanes >= 1 && type.lanes <= max_lanes)
            return {elem, type.lanes};
    }
    throw Error(fmt::format("a variable is a number or a bool, of 1 to {} lanes", max_lanes));
}

int Expr::Type::bytes() const {
    if (element == Element::Tuple || element == Element::None) return 0;
    return byte_width(private_type(*this).elem) * lanes;
}

Expr::Type Expr::value_type() const {
    const Term term(node_);
    for (const auto& [elem, element] : elements) {
        if (elem == term.elem()) return {element, term.type().lanes};
    }
    return {term.elem() == Elem::Tuple ? Element::Tuple : Element::None};
}

Expr::Op Expr::opcode() const {
    for (const auto& [op, opcode] : opcodes) {
        if (Term(node_).is(op)) return opcode;
    }
    return Op::Call;
}

size_t Expr::hash() const {
    return Term(node_).hash();
}

bool Expr::precedes(Expr other) const {
    if (node_->id != other.node_->id) return node_->id < other.node_->id;
    return std::less()(node_, other.node_);
}

std::optional<long double> Expr::number() const {
    const Term term(node_);
    if (!term.is(pleat::Op::Const)) return std::nullopt;
    return floats.has(term.elem()) ? term.value().real()
                                   : static_cast<long double>(term.value().integer());
}

std::vector<Expr> Expr::operands() const {
    std::vector<Expr> all;
    for (const Term each : Term(node_).operands()) {
        if (!each.type().is_array()) all.push_back(Access::expr(each));
    }
    return all;
}

std::string_view Expr::name() const {
    const Term term(node_);
    const Term named = term.is(pleat::Op::Read) || term.is(pleat::Op::Load) ? array_of(term) : term;
    return named.is(pleat::Op::Var) ? named.name() : "";
}

std::optional<int64_t> Expr::value() const {
    const Term term(node_);
    if (!term.is(pleat::Op::Const) || floats.has(term.elem()) || term.value().integer() > INT64_MAX)
        return std::nullopt;
    return term.payload();
}

Expr constant_like(Expr model, long double value) {
    const Term term = Access::term(model);
    if (floats.has(term.elem()))
        return Access::expr(term.context().constant(
            Scalar::rounded(term.elem(), static_cast<double>(value)), term.type().lanes));
    const bool is_whole = value == std::trunc(value) && std::abs(value) < 0x1p64L;
    return is_whole ? literal(model, static_cast<Wide>(value)) : literal(model, value);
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
PLEAT_DEFINE(operator&, BitAnd, a, b)
PLEAT_DEFINE(operator|, BitOr, a, b)
PLEAT_DEFINE(operator^, BitXor, a, b)
PLEAT_DEFINE(operator<<, Shl, a, b)
PLEAT_DEFINE(operator>>, Shr, a, b)
PLEAT_DEFINE(min, Min, a, b)
PLEAT_DEFINE(max, Max, a, b)
#undef PLEAT_DEFINE

Expr operator-(Expr a) {
    return unary(Op::Neg, a);
}
Expr operator!(Expr a) {
    return unary(Op::Not, a);
}
Expr operator~(Expr a) {
    return unary(Op::BitNot, a);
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
    return Access::expr(select(choice, first, second));
}

Expr call(std::string_view function, const std::vector<Expr>& arguments) {
    if (arguments.empty()) throw Error(fmt::format("'{}' needs an operand", function));
    const std::optional<Op> sign =
        op_spelled(function, arguments.size() == 1 ? Notation::Prefix : Notation::Infix);
    if (sign && arguments.size() == 1) return unary(*sign, arguments[0]);
    const Op op = sign.value_or(op_spelled(function, Notation::Call).value_or(Op::Declared));
    if (arguments.size() > 1 &&
        (info(op).has(trait::Associates) || (sign && arguments.size() == 2)))
        return std::accumulate(arguments.begin() + 1, arguments.end(), arguments[0],
                               [op](Expr a, Expr b) { return binary(op, a, b); });
    // Through text, so that a call is typed here exactly as it is there.
    Context& context = Access::term(arguments[0]).context();
    std::vector<std::string> names(arguments.size());
    for (size_t i = 0; i < names.size(); i++) names[i] = fmt::format("operand{}", i + 1);
    std::vector<std::string> written = names;
    if (op == Op::Ramp || op == Op::Broadcast) written.back() = arguments.back().str();
    ErrorList errors;
    const Tree tree = parse_expression(
        make_source("<call>", fmt::format("{}({})", function, fmt::join(written, ", "))), errors);
    errors.throw_if_any();
    if (tree.form(tree.roots[0]) != Form::Call)
        throw Error(fmt::format("'{}' is not the name of a function", function));
    Elaborator elaborator(context, tree, FreeNames::Refused);
    for (size_t i = 0; i < names.size(); i++)
        elaborator.bind(names[i], checked(arguments[i], context, scalars, function));
    return Access::expr(elaborator.expression(tree.roots[0]));
}

Expr substitute(Expr expression, Expr variable, Expr value) {
    const auto [from, to] = of_one_type(variable, value, scalars, "substitute");
    if (!from.is(Op::Var)) throw Error("substitute replaces a variable");
    return Access::expr(
        substitute(checked(expression, from.context(), scalars, "substitute"), from, to));
}

}  // namespace pleat
