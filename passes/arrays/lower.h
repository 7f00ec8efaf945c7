// From array code in combined form to loop IR.
#pragma once

#include "passes/arrays/emitter.h"
#include "passes/arrays/graph.h"

namespace pleat {

class StoragePlan;

// The loops of a pipeline's array code, to be put around those of its stages, last first.
class ArrayLoops {
public:
    // Takes the array code out of the pipeline, which is left with its stages and requirements.
    explicit ArrayLoops(Compilation& compilation);

    // `rest` after the loops that follow the stage's last definition, or with no stage after all
    // those that are left.
    Term around(Term rest, Term stage = {});

private:
    std::vector<OpenStatement> steps_;
    TermMap<size_t> steps_before_;
};

class Lowerer {
public:
    explicit Lowerer(Compilation& compilation);

    Compilation& compilation;
    Emitter out;
    Labels labels;

    // A scalar or a view, over the variables and storage of the loops.
    Term lowered(Term value) const;
    Values lowered(Terms values) const;
    void assign(Term binder, Term value) { values_[variable_of(binder)] = value; }

    // Where the results go. `previous` names what those places hold, if the body reads that.
    struct Destinations {
        Values places;
        Values previous = {};
    };
    // Lowers the items, then hands on the results. `wanted` are places that may hold them early.
    void run(const Body& given, const Destinations& wanted,
             const std::function<void(Term item, const StoragePlan& plan)>& special = nullptr);
    void run_into(const Body& body, const Destinations& destinations);
    // Replaces what the places hold by the function of that and of the values.
    void combine_into(Term function, const Values& places, const Values& values);

    // Where a result is to be kept: in the place of `first`, or else in one that holds a copy of
    // it.
    Term place_for(Term binder, const StoragePlan& plan, Term first = {});
    // Gives the binder the value that the place now holds.
    void take(Term binder, Term place) {
        assign(binder, rank_of(place) > 0 ? place : out.held(place, variable_of(binder).name()));
    }
    void take(Terms binders, Terms places) {
        for (size_t i = 0; i < places.size(); i++) take(binders[i], places[i]);
    }

    void lower_item(Term item, const StoragePlan& plan);

    TermSet stages;
    TermSet pinned;  // The arrays that stages read.

private:
    void update(Term item, const StoragePlan& plan);
    void branch(Term item, const StoragePlan& plan);
    void repeat(Term item, const StoragePlan& plan);
    void accumulate(Term item, const StoragePlan& plan);
    void add_into(Term item);

    TermMap<Term> values_;
};

void lower_sweep(Lowerer& lowerer, Term item, const StoragePlan& plan);

}  // namespace pleat
