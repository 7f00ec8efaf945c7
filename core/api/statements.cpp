// What <pleat/ir.h> does with any statement or array. The views are in statement_views.cpp.
#include <fmt/format.h>

#include <algorithm>

#include "core/api/bridge.h"
#include "core/elaborate/elaborate.h"
#include "core/syntax/print.h"

namespace pleat::ir {
namespace {

constexpr std::array<std::pair<Kind, Op>, 18> kinds{{
    {Kind::Block, Op::Block},
    {Kind::Let, Op::Let},
    {Kind::Loop, Op::For},
    {Kind::If, Op::If},
    {Kind::Check, Op::Check},
    {Kind::Realize, Op::Realize},
    {Kind::Produce, Op::Produce},
    {Kind::Consume, Op::Consume},
    {Kind::Provide, Op::Provide},
    {Kind::Allocate, Op::Allocate},
    {Kind::Store, Op::Store},
    {Kind::Prefetch, Op::Prefetch},
    {Kind::Checked, Op::Checked},
    {Kind::Atomic, Op::Atomic},
    {Kind::Fork, Op::Fork},
    {Kind::Semaphore, Op::Semaphore},
    {Kind::Acquire, Op::Acquire},
    {Kind::Release, Op::Release},
}};

Term in_context(Term term, const Context& context) {
    if (&term.context() != &context) throw Error("a statement was given a part of another program");
    return term;
}

Term variable_in(Expr variable, Context& context, std::string_view use) {
    const Term term = checked(variable, context, scalars, use);
    if (!term.is(Op::Var)) throw Error(fmt::format("{} needs a variable", use));
    return term;
}

}  // namespace

Term Bridge::term(Array array, Context& context) {
    return in_context(term(array), context);
}
Term Bridge::term(Stmt statement, Context& context) {
    return statement.empty() ? nothing(context) : in_context(term(statement), context);
}
Term Bridge::term(Expr value, Context& context) {
    return checked(value, context, scalars | ElemSet{Elem::Tuple}, "a statement");
}

std::optional<Op> op_of(Kind kind) {
    const auto* found = std::ranges::find(kinds, kind, &std::pair<Kind, Op>::first);
    return found == kinds.end() ? std::nullopt : std::optional(found->second);
}

Level public_level(pleat::Level level) {
    if (level == pleat::Level::Arrays) return Level::Arrays;
    return level == pleat::Level::Loops ? Level::Loops : Level::Flat;
}

void require_name(Context& context, std::string_view name) {
    Term term;
    ErrorList().attempt([&] { term = parse_term(context, std::string(name)); });
    if (!term || !term.is(Op::Var) || term.name() != name)
        throw Error(fmt::format("'{}' is not a name for a variable", name));
}

std::optional<Array> Array::read_by(Expr expression) {
    const Term term = Access::term(expression);
    if (!term.is(Op::Read) && !term.is(Op::Load)) return std::nullopt;
    return Bridge::array(array_of(term));
}

std::string_view Array::name() const {
    return Term(variable_).name();
}
Expr::Type Array::element() const {
    return Access::expr(Term(variable_)).value_type();
}
size_t Array::rank() const {
    return static_cast<size_t>(Term(variable_).type().rank);
}

Expr Array::read(const std::vector<Expr>& coordinates) const {
    const Term array(variable_);
    if (coordinates.size() != rank())
        throw Error(
            fmt::format("'{}' has {} dimensions, not {}", name(), rank(), coordinates.size()));
    std::vector<Term> terms;
    terms.reserve(rank());
    for (const Expr each : coordinates)
        terms.push_back(checked_index(each, array.context(), "a coordinate"));
    return Access::expr(pleat::read(array, terms));
}

Expr Array::load(Expr position, Expr predicate) const {
    const Term array(variable_);
    const Term place = checked(position, array.context(), only_index, "a position");
    const Term mask = checked(predicate, array.context(), only_bool, "a predicate");
    if (mask.type().lanes != place.type().lanes || array.elem() == Elem::Tuple)
        throw Error(
            "type clash: a load gives one scalar for each lane of its position and predicate");
    return Access::expr(pleat::load(array, place, mask));
}

const Attribute* Attributes::find(Attribute::Kind kind) const {
    const auto found = std::ranges::find(*this, kind, &Attribute::kind);
    return found == end() ? nullptr : &*found;
}

void Attributes::remove(Attribute::Kind kind) {
    std::erase_if(*this, [kind](const Attribute& each) { return each.kind == kind; });
}

std::string Stmt::str() const {
    return empty() ? "" : to_string(Term(node_));
}

Kind Stmt::kind() const {
    if (empty()) return Kind::Block;
    const auto* found = std::ranges::find(kinds, Term(node_).op(), &std::pair<Kind, Op>::second);
    return found == kinds.end() ? Kind::Other : found->first;
}

bool Stmt::contains(Kind kind) const {
    if (kind == this->kind()) return true;
    if (empty()) return false;
    const Term term(node_);
    const std::optional<Op> op = op_of(kind);
    if (op && (!term.contains(*op) || !info(*op).has(trait::Rare))) return term.contains(*op);
    return std::ranges::any_of(children(), [kind](Stmt child) { return child.contains(kind); });
}

std::vector<Stmt> Stmt::children() const {
    std::vector<Stmt> all;
    if (empty() || kind() == Kind::Other) return all;
    for (const Term each : Term(node_).operands()) {
        if (is_statement(each)) all.push_back(Bridge::statement(each));
    }
    return all;
}

std::vector<Stmt> Stmt::items() const {
    return kind() == Kind::Block ? children() : std::vector{*this};
}

bool uses(Expr expression, Expr variable) {
    const Term term = Access::term(expression);
    return pleat::uses(term, variable_in(variable, term.context(), "uses"));
}

bool uses(Stmt statement, Expr variable) {
    return !statement.empty() && uses(Access::expr(Bridge::term(statement)), variable);
}

bool reads_memory(Expr expression) {
    return Access::term(expression).reads_memory();
}

Stmt substitute(Stmt statement, Expr variable, Expr value) {
    if (statement.empty()) return statement;
    Context& context = Bridge::term(statement).context();
    const Term from = variable_in(variable, context, "substitute");
    const Term to = checked(value, context, scalars, "substitute");
    if (from.type() != to.type())
        throw Error(fmt::format("type clash: substitute of {} and {}", name_of(from.type()),
                                name_of(to.type())));
    return Bridge::statement(pleat::substitute(Bridge::term(statement), from, to));
}

}  // namespace pleat::ir
