// Collects the items of normalised bodies, so that no read or check is made twice in one scope.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <utility>

#include "core/compile/pass.h"
#include "core/ir/arrays.h"
#include "passes/arrays/elements.h"
#include "passes/arrays/namer.h"

namespace pleat {

using Meanings = boost::unordered_flat_map<Term, Term, std::hash<Term>>;

class Sharer {
public:
    Sharer(Compilation& compilation, Namer& namer) : compilation_(compilation), namer_(namer) {}

    Term read_name;  // What the next new read is to be called, or null.

    // The items that `fill` adds, and its results. What it learns and computes holds only inside.
    Body body(const std::function<Values()>& fill) {
        const FactScope facts(compilation_.facts());
        std::vector<Term> outer = std::exchange(items_, {});
        const size_t mark = order_.size();
        Values results = fill();
        for (; order_.size() > mark; order_.pop_back()) computed_.erase(order_.back());
        return {std::exchange(items_, std::move(outer)), std::move(results)};
    }

    void add(Term item) { items_.push_back(item); }

    // What `compute` gave for the key, if that is in scope.
    Term once(Term key, const auto& compute) {
        if (const auto found = computed_.find(key); found != computed_.end()) return found->second;
        require_room();
        const Term value = compute();
        order_.push_back(key);
        return computed_[key] = value;
    }

    void check(Check check) {
        check.condition = simplified(check.condition);
        if (check.condition.is_constant(1)) return;
        once(check.condition, [&] {
            add(check.term());
            compilation_.facts().assume(check.condition);
            return check.condition;
        });
    }

    // The variable that holds the value.
    Term read(Term access) {
        return once(access, [&] {
            const Term name = read_name ? std::exchange(read_name, {})
                                        : access.context().fresh("element", access.type());
            const Term variable = namer_.variable(name, access.type());
            add(binding(variable, access));
            return variable;
        });
    }

    Term element_of(Term view, const Values& coordinates) {
        const Term found = element(view, coordinates);
        return found.is(Op::Read) ? read(simplified(found)) : found;
    }

    Term simplified(Term scalar) {
        return scalar.arity() == 0 ? scalar : compilation_.simplify(scalar);
    }

    void require_room() const {
        if (compilation_.context().term_count() - terms_before_ > most_new_terms)
            namer_.fail("writing out functions and stages here makes more than " +
                            std::to_string(most_new_terms) + " terms",
                        "give a stage that this reads a schedule such as compute_root");
    }

private:
    static constexpr size_t most_new_terms = 4'000'000;

    Compilation& compilation_;
    Namer& namer_;
    size_t terms_before_ = compilation_.context().term_count();
    std::vector<Term> items_;  // Of the innermost body.
    Meanings computed_;
    std::vector<Term> order_;
};

}  // namespace pleat
