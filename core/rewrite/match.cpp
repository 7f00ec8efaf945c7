#include "core/rewrite/match.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/arrays.h"
#include "core/reason/oracle.h"
#include "core/rewrite/disjoint.h"
#include "core/rewrite/ruleset.h"
#include "core/support/diagnostic.h"
#include "core/term/evaluate.h"

namespace pleat {

bool OperandList::take_constant(Scalar& value) {
    if (is_empty()) return false;
    const int last = static_cast<int>(std::bit_width(left_)) - 1;
    if (!(*this)[last].is(Op::Const)) return false;
    value = (*this)[last].value();
    *this = without(last);
    return true;
}

bool OperandList::take(Term part, Scalar coefficient) {
    for (const Term operand : list_operands(op_, part)) {
        Summand wanted = op_ == Op::Add ? summand_of(operand) : Summand{operand, 1};
        if (op_ == Op::Add && !scale(wanted.coefficient, coefficient_of(coefficient), part.elem()))
            return false;
        int position = first();
        for (; is_position(position); position = after(position)) {
            const Summand own =
                op_ == Op::Add ? summand_of((*this)[position]) : Summand{(*this)[position], 1};
            if (own.atom == wanted.atom && own.coefficient == wanted.coefficient) break;
        }
        if (!is_position(position)) return false;
        *this = without(position);
    }
    return true;
}

OperandList OperandList::around(Term block, size_t position, size_t count) {
    OperandList list(Op::Block, block);
    list.run_begin_ = position;
    list.run_end_ = position + count;
    return list;
}

Match::Match(Context& context, const Ruleset& ruleset, Oracle& oracle)
    : context_(context),
      ruleset_(ruleset),
      oracle_(oracle),
      canonical_(context, ruleset.options().collect),
      collect_(ruleset.options().collect) {}

Scalar Match::compute(Op op, Elem result, std::span<const Scalar> operands) {
    const std::optional<Scalar> value = pleat::compute(op, result, operands);
    overflowed_ |= !value;
    return value.value_or(Scalar{result, 0});
}

Scalar Match::compute(std::string_view declared, Elem result, std::span<const Scalar> operands) {
    std::vector<Term> arguments;
    for (const Scalar each : operands) arguments.push_back(context_.constant(each));
    const Term value = build(Op::Declared, result, false, arguments, declared);
    overflowed_ |= !value.is(Op::Const);
    return value.is(Op::Const) ? value.value() : Scalar{result, 0};
}

Term Match::build(Op op, Elem elem, bool is_wide, Terms operands, std::string_view declared) {
    if (op == Op::Substitute) {
        return substitute(operands.back(), operands.front(),
                          operands[position_of(Op::Substitute, "value")]);
    }
    if (op == Op::Check)
        return with_operand(operands.back(), position_of(Op::Check, "condition"), operands.front());
    if (op == Op::Position) return ruleset_.constructor(info(op).spelling)(operands);
    if (op == Op::Attribute) return build_attribute(declared, operands);
    if (op == Op::Var || op == Op::List || is_array_op(op))
        return build_array(op, elem, operands, declared);
    const Head head{op, Type(elem, is_wide ? lanes_ : 1),
                    declared.empty() ? 0 : static_cast<int64_t>(context_.intern(declared))};
    if (const Term term = canonical_.build(head, operands)) return term;
    overflowed_ = true;
    return operands.front();
}

Term Match::build_attribute(std::string_view name, Terms arguments) {
    const Attribute kind = std::ranges::find(attribute_table, name, &AttributeInfo::name)->kind;
    if (kind == Attribute::Vectorized || kind == Attribute::Unrolled) {
        const Term count = arguments.front();
        overflowed_ |= !count.is(Op::Const) || count.payload() < 1 ||
                       count.payload() > (kind == Attribute::Unrolled ? max_unrolled : max_lanes);
    }
    return with_operands(attribute(context_, kind), arguments);
}

Term Match::build_array(Op op, Elem elem, Terms operands, std::string_view name) {
    // The subject cannot hold a name made from its own number, so nothing is captured.
    if (op == Op::Var)
        return context_.variable(std::string(name) + ".v" + std::to_string(subject_.id()), elem);
    if (op == Op::List) {
        // The last item may be a list of further attributes.
        std::vector<Term> items;
        for (const Term& operand : operands) {
            for (const Term each : list_operands(Op::List, operand)) {
                if (!each.is(Op::Attribute) || std::ranges::count(items, each) == 0)
                    items.push_back(each);
            }
        }
        return list(context_, items);
    }
    if (op == Op::Lambda) return context_.make(op, operands.back().type(), operands);
    // That of a sweep, whose sinks have no type.
    if (op == Op::Body) return context_.make(op, Elem::None, operands);
    return op == Op::Apply ? applied(operands.front(), operands.subspan(1))
                           : array_op(op, operands);
}

Term Match::construct(std::string_view name, Elem elem, Terms arguments) {
    const Type type = arguments.front().type().with(elem);
    const FactScope scope(oracle_.facts());
    const Term result = overflowed_ ? Term() : ruleset_.constructor(name)(arguments);
    overflowed_ = !result;
    if (!result) return context_.constant({elem, 0}, type.lanes);
    if (result.type() != type) {
        throw Error(fmt::format("type clash: the constructor '{}' gave {} where {} is needed", name,
                                name_of(result.type()), name_of(type)));
    }
    return canonicalised(result, collect_);
}

Scalar Match::construct(std::string_view name, Elem elem, std::span<const Scalar> arguments) {
    std::vector<Term> constants(arguments.size());
    std::ranges::transform(arguments, constants.begin(),
                           [&](Scalar each) { return context_.constant(each); });
    const Term result = construct(name, elem, constants);
    if (result.is(Op::Const)) return result.value();
    throw Error(fmt::format("the constructor '{}' was handed constants, and must give one", name));
}

Term Match::rest(const OperandList& list) {
    operands_.clear();
    for (int at = list.first(); OperandList::is_position(at); at = list.after(at))
        operands_.push_back(list[at]);
    const Type type = list.whole_.type();
    if (operands_.empty())
        return list.op_ == Op::Add ? context_.constant({type.elem, 0}, type.lanes) : Term();
    return operands_.size() == 1 ? operands_.front() : context_.make(list.op_, type, operands_);
}

bool Match::known(Term claim) {
    return oracle_.facts().known(claim);
}
bool Match::known(Op comparison, Term a, Term b) {
    return oracle_.facts().known(comparison, a, b);
}
bool Match::proved(Term claim) {
    return static_cast<bool>(oracle_.prove(claim));
}
bool Match::guard(std::string_view name, Terms arguments) {
    const FactScope scope(oracle_.facts());
    return !overflowed_ && ruleset_.guard(name)(arguments);
}
bool Match::uses(Term term, Term variable) {
    if (!variable.is(Op::Var) || pleat::uses(term, variable)) return true;
    // To bind the name counts too, or a rule could move another binder of it around this one.
    return std::ranges::any_of(
        post_order(term, [&](Term each) { return is_statement(each) && covers(each, variable); }),
        [&](Term each) { return std::ranges::count(bound_variables(each), variable) > 0; });
}

bool Match::pure(Term term) {
    const Term value = term.is(Op::Lambda) ? Lambda::of(term).body : term;
    return !value.reads_memory() && !(value.contains(Op::Declared) && is_partial(value));
}

bool Match::disjoint(Term first, Term second) {
    return are_disjoint(first, second, subject_, oracle_.facts());
}

bool Match::replace(std::string_view rule, Term replacement, const OperandList* left_over) {
    if (left_over != nullptr && left_over->op_ == Op::Block) {
        const Terms all = left_over->all();
        std::vector<Term> statements(all.begin(), all.begin() + left_over->run_begin_);
        statements.push_back(replacement);
        statements.insert(statements.end(), all.begin() + left_over->run_end_, all.end());
        replacement = block(context_, statements);
    } else if (left_over != nullptr && !left_over->is_empty()) {
        replacement = build(left_over->op_, subject_.elem(), true, {replacement, rest(*left_over)});
    }
    result_ = replacement;
    rule_ = rule;
    return holds(replacement != subject_) && (!filter_ || filter_(subject_, replacement));
}

void Match::report(std::string_view name, Term value) {
    bindings_.push_back({name, value});
}
void Match::report(std::string_view name, Scalar value) {
    report(name, context_.constant(value));
}

}  // namespace pleat
