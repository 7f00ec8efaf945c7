#include "core/term/canonical.h"

#include <algorithm>
#include <array>

#include "core/term/build.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

int rank(Term term) {
    return term.is(Op::Var) ? 0 : (term.is(Op::Const) ? 2 : 1);
}

// Nearly every list has two or three operands, for which `std::sort` is mostly overhead.
template <typename T, typename Less>
void sort_few(std::vector<T>& items, Less less) {
    if (items.size() > 8) return std::sort(items.begin(), items.end(), less);
    for (size_t i = 1; i < items.size(); i++) {
        for (size_t j = i; j > 0 && less(items[j], items[j - 1]); j--)
            std::swap(items[j], items[j - 1]);
    }
}

constexpr size_t longest_copied = 256;

// Copying a long list into each slightly longer one would be quadratic, so one that dwarfs its
// neighbours stays a single operand.
bool dwarfs(size_t own, size_t total) {
    return own > longest_copied + (total - own);
}

}  // namespace

bool precedes(Term a, Term b) {
    if (a == b) return false;
    if (rank(a) != rank(b)) return rank(a) < rank(b);
    if (a.is(Op::Var) && a.symbol() != b.symbol())
        return a.hash() >> 32 != b.hash() >> 32 ? a.hash() < b.hash() : a.name() < b.name();
    if (a.size() != b.size()) return a.size() < b.size();
    return a.hash() != b.hash() ? a.hash() < b.hash() : a.id() < b.id();
}

Term Canonicaliser::sum(Type type, std::span<const Summand> parts) {
    const auto add = [&](int64_t& total, int64_t more) {
        const bool overflows = __builtin_add_overflow(total, more, &total);
        if (type.elem == Elem::Index) return !overflows;
        total = coefficient_of(Scalar::wrapped(type.elem, total));
        return true;
    };
    size_t total = 0;
    const auto is_dwarfing = [&](Terms operands) {
        if (operands.size() <= longest_copied) return false;
        for (size_t i = total == 0 ? 0 : parts.size(); i < parts.size(); i++)
            total += parts[i].atom ? list_operands(Op::Add, parts[i].atom).size() : 0;
        return dwarfs(operands.size(), total);
    };

    summands_.clear();
    int64_t constant = 0;
    for (const Summand& each : parts) {
        if (!each.atom) {
            if (!add(constant, each.coefficient)) return {};
            continue;
        }
        if (each.atom.is(Op::Var)) {
            summands_.push_back(each);
            continue;
        }
        Terms operands = list_operands(Op::Add, each.atom);
        if (is_dwarfing(operands)) operands = {&each.atom, 1};
        for (const Term operand : operands) {
            Summand summand = summand_of(operand);
            if (!scale(summand.coefficient, each.coefficient, type.elem)) return {};
            if (summand.atom) {
                summands_.push_back(summand);
            } else if (!add(constant, summand.coefficient)) {
                return {};
            }
        }
    }
    sort_few(summands_,
             [](const Summand& a, const Summand& b) { return precedes(a.atom, b.atom); });

    const auto number = [&](int64_t value) {
        return context_.constant(
            type.elem == Elem::Index ? Scalar{type.elem, value} : Scalar::wrapped(type.elem, value),
            type.lanes);
    };
    operands_.clear();
    for (size_t i = 0; i < summands_.size();) {
        auto [atom, coefficient] = summands_[i];
        while (++i < summands_.size() && summands_[i].atom == atom) {
            if (!add(coefficient, summands_[i].coefficient)) return {};
        }
        if (coefficient == 0) continue;
        operands_.push_back(
            coefficient == 1 ? atom : context_.make(Op::Mul, type, {atom, number(coefficient)}));
    }
    if (constant != 0 || operands_.empty()) operands_.push_back(number(constant));
    return operands_.size() == 1 ? operands_[0] : context_.make(Op::Add, type, operands_);
}

Term Canonicaliser::list(Op op, Type type, Terms parts) {
    // Most lists are two operands with nothing to collect.
    if (parts.size() == 2 && type.elem != Elem::Bool && parts[0] != parts[1] && !parts[0].is(op) &&
        !parts[1].is(op))
        return ordered({op, type}, parts);
    size_t total = 0;
    for (const Term& each : parts) total += list_operands(op, each).size();

    operands_.clear();
    std::optional<Scalar> constant;
    for (const Term& each : parts) {
        Terms operands = list_operands(op, each);
        if (dwarfs(operands.size(), total)) operands = {&each, 1};
        for (const Term operand : operands) {
            if (operand.is(Op::Const)) {
                constant = constant ? apply(op, *constant, operand.value()) : operand.value();
            } else {
                operands_.push_back(operand);
            }
        }
    }
    if (constant && type.elem == Elem::Bool) {
        const bool decides = (constant->bits != 0) == (op == Op::Or);
        if (decides || operands_.empty()) return context_.constant(*constant, type.lanes);
        constant.reset();
    }
    sort_few(operands_, [](Term a, Term b) { return precedes(a, b); });
    operands_.erase(std::unique(operands_.begin(), operands_.end()), operands_.end());
    if (constant) operands_.push_back(context_.constant(*constant, type.lanes));
    return operands_.size() == 1 ? operands_[0] : context_.make(op, type, operands_);
}

Term Canonicaliser::linear(Head head, Terms operands) {
    parts_.clear();
    for_each_summand(head.op, operands, [&](Term operand, int64_t sign) {
        parts_.push_back({operand, sign});
    });
    return sum(head.type, parts_);
}

// Coefficients move out of a product: `(x * 2) * (y * 3)` is `(x * y) * 6`.
Term Canonicaliser::product(Type type, Term a, Term b) {
    const Summand left = summand_of(a);
    Summand whole = summand_of(b);
    if (!scale(whole.coefficient, left.coefficient, type.elem)) return {};
    if (left.atom) {
        whole.atom =
            whole.atom ? ordered({Op::Mul, type}, std::array{left.atom, whole.atom}) : left.atom;
    }
    return sum(type, {&whole, 1});
}

Term Canonicaliser::block(Terms parts) {
    operands_.clear();
    for (const Term& each : parts) {
        const Terms inner = list_operands(Op::Block, each);
        operands_.insert(operands_.end(), inner.begin(), inner.end());
    }
    return operands_.size() == 1 ? operands_[0]
                                 : context_.make(Op::Block, Elem::Statement, operands_);
}

Term Canonicaliser::folded(Head head, Terms operands) {
    const auto is_constant = [](Term operand) { return operand.is(Op::Const); };
    if (!std::all_of(operands.begin(), operands.end(), is_constant)) return {};
    std::optional<Scalar> value;
    if (head.op == Op::Broadcast) {
        value = operands[0].value();
    } else if (head.op == Op::Declared) {
        value = evaluate(context_.make(head.op, head.type, operands, head.payload), {});
    } else if (is_lanewise(head.op) && operands.size() <= 3) {
        std::array<Scalar, 3> values;
        for (size_t i = 0; i < operands.size(); i++) values[i] = operands[i].value();
        value = compute(head.op, head.type.elem, std::span(values).first(operands.size()));
    }
    return value ? context_.constant(*value, head.type.lanes) : Term();
}

Term Canonicaliser::ordered(Head head, Terms operands) {
    if (!operands.empty() && operands[0].is(Op::Const)) {
        if (const Term constant = folded(head, operands)) return constant;
    }
    if (commutes(head.op) && precedes(operands[1], operands[0])) {
        return context_.make(head.op, head.type, {operands[1], operands[0]});
    }
    return context_.make(head.op, head.type, operands, head.payload);
}

Term Canonicaliser::build(Head head, Terms operands) {
    const bool collects = collect_ == Collect::Yes && !floats.has(head.type.elem);
    switch (head.op) {
    case Op::Block: return block(operands);
    case Op::Part: return part(operands[0], head.payload);
    case Op::Cast: return operands[0].type() == head.type ? operands[0] : ordered(head, operands);
    case Op::Sub:
    case Op::Neg: return collects ? linear(head, operands) : ordered(head, operands);
    case Op::Mul:
        return collects ? product(head.type, operands[0], operands[1]) : ordered(head, operands);
    default: break;
    }
    if (!associates(head.op, head.type.elem)) return ordered(head, operands);
    if (collects)
        return head.op == Op::Add ? linear(head, operands) : list(head.op, head.type, operands);
    Term chain = operands[0];
    for (const Term next : operands.subspan(1)) chain = ordered(head, std::array{chain, next});
    return chain;
}

}  // namespace pleat
