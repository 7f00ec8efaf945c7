// What the variables of the old code stand for in the normalised code. Writing a scalar out under
// it inlines abbreviations, arguments and stages, and leaves each read to the `Sharer`.
#pragma once

#include "passes/arrays/sharer.h"

namespace pleat {

class Environment {
public:
    // A rule may leave an array operation inside arithmetic, which goes to `operation`.
    Environment(Compilation& compilation, Sharer& out, std::function<Term(Term)> operation);

    // Null if the variable stands for itself.
    Term find(Term variable) const {
        const auto found = values_.find(variable);
        return found == values_.end() ? Term() : found->second;
    }
    void set(Term variable, Term value);
    // An array keeps the sizes that its binder gives it, which a check has found equal to its own.
    void bind(Terms binders, Terms values);

    Term scalar(Term root, bool checks_reads = false);
    // No facts go into a size, since it outlives them: a result has its sizes even if it is empty.
    Term size(Term term) { return collected_size(scalar(term)); }
    Shape sizes_of(Term binder);

private:
    Term resolved(Term root, Meanings& reading);
    Term read_of(Term array, const Values& coordinates, bool is_checked);
    Term stage_value(const Define& stage, const Values& coordinates);

    Compilation& compilation_;
    Sharer& out_;
    std::function<Term(Term)> operation_;
    TermMap<Define> inlined_stages_;
    Meanings values_;
    Meanings pure_;  // What the scalars that read no memory have become.
};

}  // namespace pleat
