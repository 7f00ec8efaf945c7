// One generated program around the sides of a statement rule. Its statements do not commute, its
// expressions notice them and are not always in bounds, and often another task runs beside it.
#pragma once

#include <map>
#include <random>

#include "core/ir/pipeline.h"
#include "rulegen/prove/trials.h"
#include "rulegen/prove/variables.h"

namespace pleat {

class StatementTrial {
public:
    // With a size, many numbers are that size. The arguments must outlive the trial.
    StatementTrial(const RuleInstance& instance, const PatternVariables& variables,
                   const Thresholds& thresholds, std::minstd_rand& random,
                   std::optional<int64_t> size = std::nullopt);

    bool passes(Term guard) const;
    // The side with its variables filled in, beside the other task and under their semaphores.
    Term statement(Term side) const;
    // Its outputs are the arrays that the side may touch, and start as 0, 1, 2 and so on.
    Pipeline program(Term side) const;

private:
    // What is left of its permits shows in whether the last acquire can pass.
    struct Permits {
        Term name;
        Term at_first;
        Term taken_at_last;
    };

    int below(size_t limit) { return static_cast<int>(random_() % limit); }
    bool one_in(size_t count) { return below(count) == 0; }
    Term any_of(const std::vector<Term>& terms) { return terms[below(terms.size())]; }
    std::vector<Term> usable(const std::vector<Term>& names) const;

    void choose_names();
    void choose_parts_of(Term statement);
    Term value_for(Term variable);
    Term number(Elem elem);
    Term few();
    Term cell();
    Term element(Term array);
    Term expression();
    Term update(Term target, Term by);
    Term use_of_array(Term array);
    Term use_of_semaphore(Term name);
    Term simple_statement();
    Term other_task();
    Term answering_task();
    Term filled(Term term) const;
    Term in_folded_storage(Term body) const;

    const RuleInstance& instance_;
    const PatternVariables& variables_;
    const Thresholds& thresholds_;
    std::minstd_rand& random_;
    Context& context_;
    Term memory_;
    int cells_in_use_;
    bool is_dialogue_;  // The rule and the other task then wait for each other, a permit at a time.
    bool is_tame_;      // Most numbers are then 0 or 1, as tasks need in order to meet.
    std::optional<int64_t> centre_;
    bool is_size_;
    bool is_in_atomic_ = false;
    Term user_;  // The variable whose value is being made.

    std::vector<Term> counters_;
    std::vector<Term> vectors_;
    std::vector<Term> bound_arrays_;
    std::vector<Term> free_arrays_;
    std::vector<Term> semaphores_;
    std::vector<Permits> permits_;
    Term other_task_;
    Term last_use_of_folded_;  // An element, if one of the rule's arrays is folded storage.
    TermMap<Term> outer_;      // What a bound name means outside its binder.
    std::map<Symbol, Term> values_;
};

}  // namespace pleat
