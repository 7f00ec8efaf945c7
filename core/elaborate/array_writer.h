// Collects the items of the bodies that array expressions become, and names their results. Every
// variable of a program gets a name of its own.
#pragma once

#include <unordered_set>
#include <utility>

#include "core/elaborate/array_names.h"

namespace pleat {

class BodyWriter {
public:
    explicit BodyWriter(const Elaborator& names) : names_(names), tree_(names.tree()) {}
    virtual ~BodyWriter() = default;

    // Keeps inner variables from taking a name that the top level uses.
    void reserve(std::string_view name) { taken_.emplace(name); }
    // A later result may be in the region of a stage that has this variable, so it must be another.
    void avoid(Term variable) { avoided_.insert(variable); }
    bool has_made(std::string_view name) const { return made_.contains(std::string(name)); }
    // Users meet the names of arrays again in reports, so such a word names its result as it is.
    void keep_name(NodeId word) { kept_words_.insert(word); }
    void name_results(NodeId node, NodeId pattern) { patterns_[node] = pattern; }

    // A binder of the model's type and shape.
    virtual Term parameter(std::string_view name, Term model);
    // Computes the operation here, and gives the results that the text can name, which a filter's
    // count is not.
    virtual Values bound(NodeId node, Term operation);
    // Likewise, but one array stays inside the expression that uses it, where rules can see it.
    virtual Values results(NodeId node, Term operation);
    // Computes one value here, which is not what the text names.
    Term unnamed(NodeId node, Term value);
    // Another variable like it. Its limit is that of the model, under the meanings.
    Term copy_of(Term variable, const TermMap<Term>& meanings);
    // Makes the value cheap to mention more than once.
    virtual Term shared(NodeId node, Term value);
    // Leaves out a check that is in scope already, as in IR that was printed.
    virtual void add(Term item);
    void assume(Term condition) { checked_.insert(condition); }

    // The items that `fill` adds, and its results. Its checks hold only inside.
    Body body(const std::function<Values()>& fill);
    std::vector<Term> take_items() { return std::exchange(items_, {}); }

    // Counts the variables made so far, so that later ones can be told from them.
    size_t age() const { return born_.size(); }
    bool mentions_younger(Term term, size_t age) const;

    // Notes that a count of rows, which data decides, is at most the capacity.
    void limit(Term count, Term capacity) { limits_[count] = capacity; }
    // A bound that mentions no younger variable, for a size that depends on such a count. Null for
    // any other size.
    Term capacity_for(Term size, size_t age) const;

    TermMap<Location> declared;  // The variables that the text names, and where.
    int open_accumulators = 0;   // Inside one, operations keep their order.

private:
    Term new_variable(std::string_view name, Type type);
    Term upper_bound(Term size, size_t age) const;

    const Elaborator& names_;
    const Tree& tree_;
    std::vector<Term> items_;  // Of the innermost body.
    std::unordered_map<NodeId, NodeId> patterns_;
    std::unordered_set<NodeId> kept_words_;
    std::unordered_set<std::string> taken_;
    std::unordered_set<std::string> made_;
    TermSet avoided_;
    TermMap<size_t> born_;
    TermMap<Term> limits_;
    TermSet checked_;
    std::vector<Term> checked_order_;
};

}  // namespace pleat
