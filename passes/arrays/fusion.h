// The steps of fusion. Each takes a body in combined form, and gives one for `normalise` to finish,
// or nothing if it finds no work. None looks into inner bodies for work of their own.
#pragma once

#include "passes/arrays/graph.h"

namespace pleat {

struct Fusion {
    Compilation& compilation;
    Labels labels;

    void remark(Term item, std::string message) const {
        compilation.remark(subject_of(item), std::move(message));
    }
};

// Joins each sweep with those whose results it reads at its own index.
std::optional<Body> fuse_vertically(const Fusion& fusion, const Body& body, const Graph& graph);

// Joins independent sweeps that share an input.
std::optional<Body> fuse_horizontally(const Fusion& fusion, const Body& body, const Graph& graph);

// Joins a filter with the one sweep that reads what it keeps. With none, it is only counted.
std::optional<Body> fuse_filters(const Fusion& fusion, const Body& body, const Graph& graph);

// Moves a sweep into the arms of the branch that alone uses it.
std::optional<Body> sink_into_branches(const Fusion& fusion, const Body& body, const Graph& graph);

// Computes a mapped array's elements at the one place that reads them, if that reads none twice.
// This is what fuses through views.
std::optional<Body> pull_producers(const Fusion& fusion, const Body& body, const Graph& graph);
// Likewise whole rows.
std::optional<Body> pull_rows(const Fusion& fusion, const Body& body, const Graph& graph);
// Likewise where a part of the array is copied, to an output or as a row of a map.
std::optional<Body> pull_into_copies(const Fusion& fusion, const Body& body, const Graph& graph);

// Turns a scan of rows into scans of columns, if that joins it with maps over the rows.
std::optional<Body> interchange_scans(const Fusion& fusion, const Body& body, const Graph& graph);

// Moves an operation into the block of an `accumulate` that sweeps one of its arrays.
std::optional<Body> join_accumulations(const Fusion& fusion, const Body& body, const Graph& graph);

// Computes a total ahead of a sweep or a loop in which it does not vary.
std::optional<Body> hoist_invariants(const Fusion& fusion, const Body& body);

// What the steps share.

// Whether the item is a sweep whose iterations are independent, and only give rows.
bool is_plain_map(Term item);
// Adds the items of one iteration. After them, a mapped result may be read at that index.
void add_iteration(const Sweep& sweep, Term index, std::vector<Term>& items);
// Lets the array's name stand for one of which every row is this.
Term every_row(Term array, Term row);
// A new binder for a row of the array.
Term new_row(Term array);
// The body's results if the condition holds, and otherwise zeros.
Term guarded(Term condition, const Body& body);

}  // namespace pleat
