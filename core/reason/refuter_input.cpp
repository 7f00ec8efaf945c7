// How the Refuter reads terms as inequalities.
#include "core/reason/facts.h"
#include "core/reason/refuter.h"
#include "core/reason/samples.h"
#include "core/term/canonical.h"

namespace pleat {

Refuter::Literal Refuter::literal(Term condition, bool holds) {
    if (is_comparison(condition.op()))
        return {condition.op(), holds, condition.left(), condition.right()};
    return {condition.op(), holds, condition, {}};
}

int Refuter::column_of(Term atom) {
    const auto column =
        static_cast<int>(std::find(atoms_.begin(), atoms_.end(), atom) - atoms_.begin());
    if (column == max_columns || column < std::ssize(atoms_)) return column;
    atoms_.push_back(atom);
    if (atom.is(Op::Var) && atom.elem() == Elem::Index) plain_columns_ |= 1U << column;
    return column;
}

void Refuter::linearise_atom(Term atom, int64_t factor, Inequality& row) {
    const int column = column_of(atom);
    if (column == max_columns) return row.make_void();
    row.add(column, factor);
}

void Refuter::linearise(Term term, int64_t factor, Inequality& row) {
    if (term.is(Op::Const)) {
        return term.value().integer() > INT64_MAX ? row.make_void()
                                                  : row.add_constant(Wide{term.payload()} * factor);
    }
    if (--effort_ < 0) return row.make_void();
    const bool is_exact = term.elem() == Elem::Index ||
                          (term.elem() != Elem::Bool &&
                           ranges_.unwrapped_interval(term).within(Interval::of(term.elem())));
    if (!is_exact || term.height() > tallest_analysed) return linearise_atom(term, factor, row);

    const auto add_scaled = [&](Term atom, int64_t coefficient) {
        if (!scale(coefficient, factor, Elem::Index)) return row.make_void();
        atom ? linearise(atom, coefficient, row) : row.add_constant(coefficient);
    };
    if (term.is(Op::Mul) && term.left().is(Op::Const) && term.elem() == Elem::Index)
        return add_scaled(term.right(), term.left().payload());
    if (is_linear(term)) {
        return for_each_summand(term, [&](Term operand, int64_t coefficient) {
            // A sum's own coefficients are signed, even where its type is not.
            const Summand each =
                term.is(Op::Add) ? summand_of(operand) : Summand{operand, coefficient};
            add_scaled(each.atom, each.coefficient);
        });
    }
    Context& context = term.context();
    switch (term.op()) {
    case Op::Broadcast: return linearise(Broadcast::of(term).value, factor, row);
    case Op::Cast:
        if (floats.has(term.operand().elem())) break;
        return linearise(term.operand(), factor, row);
    case Op::Mod:
    case Op::TRem:
        if (!has_positive_divisor(term)) break;
        linearise(term.left(), factor, row);
        return add_scaled(make(term.is(Op::Mod) ? Op::Div : Op::TDiv, term.operands()),
                          -term.right().payload());
    case Op::Ramp: {
        const auto [base, stride, lanes] = Ramp::of(term);
        const Term lane = ramp(context.index(0), context.index(1), term.type().lanes);
        if (term == lane || !stride.is(Op::Const) || stride.value().integer() > INT64_MAX) break;
        linearise(base, factor, row);
        return add_scaled(lane, stride.payload());
    }
    default: break;
    }
    linearise_atom(term, factor, row);
}

void Refuter::state(System& system, Inequality& row) {
    if (row.is_void() || system.is_contradictory) return;
    if (row.columns() == 0) {
        system.is_contradictory = row.constant() < 0;
        return;
    }
    row.tighten();
    uint16_t* weaker = nullptr;
    for (uint16_t& number : system.rows) {
        const Inequality& other = rows_[number];
        if (other.columns() != row.columns()) continue;
        if (row.is_parallel(other, 1)) {
            if (other.constant() <= row.constant()) return;
            weaker = &number;
        } else if (row.is_parallel(other, -1) && Wide{row.constant()} + other.constant() < 0) {
            system.is_contradictory = true;
            return;
        }
    }
    if (--effort_ < 0 || (weaker == nullptr && system.rows.size() == system.rows.capacity()))
        return;
    (weaker != nullptr ? *weaker : system.rows.emplace_back()) =
        static_cast<uint16_t>(rows_.size());
    rows_.push_back(row);
}

void Refuter::state_order(System& system, Term low, Term high, int gap) {
    Inequality row;
    linearise(high, 1, row);
    linearise(low, -1, row);
    row.add_constant(-gap);
    state(system, row);
}

void Refuter::state_comparison(System& system, Literal fact) {
    const auto [op, holds, a, b] = fact;
    if (op == Op::Lt || op == Op::Le) {
        const int gap = op == Op::Lt ? 1 : 0;
        return holds ? state_order(system, a, b, gap) : state_order(system, b, a, 1 - gap);
    }
    if (holds != (op == Op::Eq)) {
        if (system.choices.size() < system.choices.capacity()) system.choices.push_back(fact);
        return;
    }
    const Congruence difference = ranges_.congruence(a) + ranges_.congruence(b) * Congruence{0, -1};
    if (difference.residue != 0) system.is_contradictory = true;
    state_order(system, a, b, 0);
    state_order(system, b, a, 0);
}

void Refuter::state(System& system, Literal fact) {
    const auto [op, holds, a, b] = fact;
    if (system.is_contradictory || --effort_ < 0) return;
    if (b && integers.has(a.elem())) return state_comparison(system, fact);
    if (op == Op::Const) {
        system.is_contradictory = (a.payload() != 0) != holds;
        return;
    }
    const bool can_open = a.height() <= tallest_analysed;
    if (can_open && (op == Op::Not || op == Op::Broadcast))
        return state(system, literal(op == Op::Not ? a.operand() : Broadcast::of(a).value,
                                     holds == (op == Op::Broadcast)));
    if (can_open && op == (holds ? Op::And : Op::Or)) {
        for (const Term operand : a.operands()) state(system, literal(operand, holds));
        return;
    }
    if (can_open &&
        (op == Op::And || op == Op::Or || op == Op::Select || (b && a.elem() == Elem::Bool))) {
        if (system.choices.size() < system.choices.capacity()) system.choices.push_back(fact);
        return;
    }
    // Any other condition, such as a comparison of floats, is an unknown that is 0 or 1.
    Inequality row;
    linearise_atom(b ? make(op, {a, b}) : a, holds ? 1 : -1, row);
    row.add_constant(holds ? -1 : 0);
    state(system, row);
}

}  // namespace pleat
