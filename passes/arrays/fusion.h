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

}  // namespace pleat
