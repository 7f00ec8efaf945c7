#include "tools/suggest/bank.h"

#include <boost/container_hash/hash.hpp>

#include "core/syntax/spelling.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

constexpr size_t most_entries = 40'000;
constexpr size_t most_tried = 200'000;
constexpr size_t most_computed = 40;

uint64_t key_of(Elem elem, Bank::Values values) {
    auto key = static_cast<size_t>(elem);
    boost::hash_range(key, values.begin(), values.end());
    return key;
}

bool takes_constant_on_the_right(Op op) {
    return op == Op::Div || op == Op::Mod || op == Op::TDiv || op == Op::TRem;
}

// What one step of arithmetic makes of the literals.
std::vector<Term> constants_near(const std::vector<Term>& literals, std::span<const Op> binary) {
    std::vector<Term> near;
    const auto add = [&](Term model, std::optional<Scalar> value) {
        if (!value || value->elem != model.elem() || near.size() == most_computed) return;
        const Term constant = model.context().constant(*value);
        if (std::ranges::count(literals, constant) + std::ranges::count(near, constant) == 0)
            near.push_back(constant);
    };
    for (const Term a : literals) add(a, apply(Op::Neg, a.value()));
    for (const Op op : binary) {
        for (const Term a : literals) {
            for (const Term b : literals) {
                if (a.elem() == b.elem() && info(op).operands.has(a.elem()))
                    add(a, apply(op, a.value(), b.value()));
            }
        }
    }
    return near;
}

}  // namespace

Bank::Bank(Term model, Terms variables, std::span<const Point> points)
    : points_(points.size()), largest_(operator_count(model) - 1), by_cost_(largest_ + 2) {
    choose_operators(model);
    std::vector<Term> literals;
    const auto add_literal = [&](Term literal) {
        if (std::ranges::count(literals, literal) == 0) literals.push_back(literal);
    };
    const std::vector<Term> parts = post_order(model);
    for (const Term part : parts) {
        if (!integers.has(part.elem())) continue;
        if (part.is(Op::Const)) add_literal(part);
        for (const int value : {0, 1}) add_literal(like(part, value));
    }
    for (const Term literal : literals) seed(literal, variables, points);
    for (const Term part : parts) {
        const Id next = size();
        if (part != model) seed(part, variables, points);
        if (size() > next) parts_.push_back(next);
    }
    for (const Term constant : constants_near(literals, binary_)) {
        const Id next = size();
        seed(constant, variables, points);
        if (size() == next) continue;
        computed_.push_back(next);
        by_cost_.front().pop_back();
    }
}

void Bank::choose_operators(Term model) {
    const std::vector<Term> parts = post_order(model);
    const auto has = [&](std::initializer_list<Op> ops) {
        return std::ranges::any_of(
            parts, [&](Term each) { return std::ranges::count(ops, each.op()) > 0; });
    };
    const auto add_if = [](bool wanted, std::vector<Op>& chosen, std::initializer_list<Op> ops) {
        if (wanted) chosen.insert(chosen.end(), ops);
    };
    const bool has_bits = has({Op::BitAnd, Op::BitOr, Op::BitXor, Op::BitNot, Op::Shl, Op::Shr});
    const bool has_truths = std::ranges::count(parts, Elem::Bool, &Term::elem) > 0;
    binary_ = {Op::Add, Op::Sub, Op::Mul};
    unary_ = {Op::Neg};
    add_if(has({Op::Div, Op::Mod}), binary_, {Op::Div, Op::Mod});
    add_if(has({Op::TDiv, Op::TRem}), binary_, {Op::TDiv, Op::TRem});
    add_if(has_bits, binary_, {Op::BitAnd, Op::BitOr, Op::BitXor});
    add_if(has({Op::Shl, Op::Shr}), binary_, {Op::Shl, Op::Shr});
    add_if(has_truths || has({Op::Min, Op::Max, Op::Abs}), binary_, {Op::Min, Op::Max});
    add_if(has_truths, binary_, {Op::Lt, Op::Le, Op::Eq, Op::Ne, Op::And, Op::Or});
    add_if(has_truths, unary_, {Op::Not});
    add_if(has_bits, unary_, {Op::BitNot});
    add_if(has({Op::Abs, Op::Select, Op::Max}), unary_, {Op::Abs});
    add_if(has({Op::Popcount}), unary_, {Op::Popcount});
    for (const Term each : find_all(model, Op::Cast)) {
        if (std::ranges::count(casts_, each.elem()) == 0) casts_.push_back(each.elem());
    }
}

void Bank::seed(Term term, Terms variables, std::span<const Point> points) {
    const Formula formula(term, variables);
    scratch_.clear();
    for (const Point& point : points) scratch_.push_back(formula(point).value_or(Scalar()).bits);
    add({term.op(), term.elem(), operator_count(term), 0, 0, term});
}

void Bank::add(Entry entry) {
    if (entry.cost > largest_) return;
    const auto [found, is_new] = by_values_.try_emplace(key_of(entry.elem, scratch_), size());
    if (!is_new && cost(found->second) <= entry.cost) return;
    found->second = size();
    by_cost_[entry.cost].push_back(size());
    entries_.push_back(entry);
    values_.insert(values_.end(), scratch_.begin(), scratch_.end());
}

void Bank::try_operator(Op op, Elem result, Id left, std::optional<Id> right) {
    effort_++;
    const Elem from = elem(left);
    for (size_t i = 0; i < points_; i++) {
        const Scalar a{from, values(left)[i]};
        const std::optional<Scalar> value =
            op == Op::Cast ? convert(a, result)
                           : apply(op, a, {from, right ? values(*right)[i] : 0});
        if (!value) return;
        scratch_[i] = value->bits;
    }
    add({op, result, cost(left) + (right ? cost(*right) : 0) + 1, left, right.value_or(0), {}});
}

void Bank::combine(Id left, Id right) {
    if (elem(left) != elem(right) || (is_constant(left) && is_constant(right)) ||
        cost(left) + cost(right) >= largest_)
        return;
    for (const Op op : binary_) {
        if (!info(op).operands.has(elem(left)) || (commutes(op) && left > right) ||
            (is_constant(left) && takes_constant_on_the_right(op)) ||
            (op == Op::Sub && is_constant(right) && depth_ == 1))
            continue;
        try_operator(op, is_comparison(op) ? Elem::Bool : elem(left), left, right);
    }
}

bool Bank::grow() {
    const auto is_full = [&] { return size() > most_entries || effort_ > most_tried; };
    if (is_full() || depth_ >= largest_) return false;
    // A large part of the model is likelier than a small term that it lacks, so it does not wait.
    if (++depth_ == 1) {
        std::vector<Id> partners = by_cost_.front();
        partners.insert(partners.end(), computed_.begin(), computed_.end());
        std::ranges::copy_if(parts_, std::back_inserter(partners),
                             [&](Id id) { return cost(id) > 0; });
        for (const Id part : parts_) {
            for (const Id other : partners) {
                combine(part, other);
                combine(other, part);
            }
        }
    }
    for (const Id id : by_cost_[depth_ - 1]) {
        if (is_constant(id) || is_full()) continue;
        for (const Op op : unary_) {
            if (info(op).operands.has(elem(id))) try_operator(op, elem(id), id, {});
        }
        for (const Elem to : casts_) try_operator(Op::Cast, to, id, {});
    }
    for (int small = 0; 2 * small < depth_; small++) {
        for (const Id a : by_cost_[depth_ - 1 - small]) {
            for (const Id b : by_cost_[small]) {
                if (is_full()) return true;
                combine(a, b);
                if (2 * small + 1 < depth_) combine(b, a);
            }
        }
    }
    return true;
}

Term Bank::term(Id id) const {
    const Entry& entry = entries_[id];
    if (entry.whole) return entry.whole;
    if (entry.op == Op::Cast) return cast(entry.elem, term(entry.left));
    return info(entry.op).arity == 1 ? make(entry.op, {term(entry.left)})
                                     : make(entry.op, {term(entry.left), term(entry.right)});
}

std::optional<Bank::Id> Bank::find(Elem elem, Values values) const {
    const auto found = by_values_.find(key_of(elem, values));
    return found == by_values_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<Bank::Id> Bank::up_to(int most, Elem wanted) const {
    std::vector<Id> found;
    for (Id id = 0; id < size(); id++) {
        if (elem(id) == wanted && cost(id) <= most) found.push_back(id);
    }
    std::ranges::stable_sort(found, {}, [&](Id id) { return cost(id); });
    return found;
}

}  // namespace pleat
