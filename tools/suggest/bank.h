// Small terms in order of their number of operators, one for each way of behaving at a few points.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "tools/suggest/points.h"

namespace pleat {

class Bank {
public:
    using Id = uint32_t;
    using Values = std::span<const int64_t>;  // The bits at each point.

    // The terms are made of the parts of `model`, constants near its own, and operators of its
    // kind.
    Bank(Term model, Terms variables, std::span<const Point> points);

    // Adds the terms with one more operator than the last time. False if there is no room for them.
    bool grow();
    int depth() const { return depth_; }

    Id size() const { return static_cast<Id>(entries_.size()); }
    Elem elem(Id id) const { return entries_[id].elem; }
    int cost(Id id) const { return entries_[id].cost; }
    Values values(Id id) const { return Values(values_).subspan(id * points_, points_); }
    Term term(Id id) const;
    std::optional<Id> find(Elem elem, Values values) const;

    // Those of a type with at most so many operators, cheapest first.
    std::vector<Id> up_to(int cost, Elem elem) const;
    const std::vector<Op>& binary_operators() const { return binary_; }

private:
    struct Entry {
        Op op;
        Elem elem;
        int cost;
        Id left;
        Id right;
        Term whole;  // For one that was given, and not made.
    };

    void choose_operators(Term model);
    void seed(Term term, Terms variables, std::span<const Point> points);
    void combine(Id left, Id right);
    void try_operator(Op op, Elem result, Id left, std::optional<Id> right);
    void add(Entry entry);
    bool is_constant(Id id) const { return entries_[id].op == Op::Const; }

    size_t points_;
    int largest_;
    int depth_ = 0;
    size_t effort_ = 0;
    std::vector<Op> unary_;
    std::vector<Op> binary_;
    std::vector<Elem> casts_;
    std::vector<Entry> entries_;
    std::vector<int64_t> values_;
    std::vector<int64_t> scratch_;
    std::vector<std::vector<Id>> by_cost_;
    std::vector<Id> parts_;     // The subterms of the model.
    std::vector<Id> computed_;  // Constants that the model lacks. Only a part is combined with one.
    boost::unordered_flat_map<uint64_t, Id> by_values_;
};

}  // namespace pleat
