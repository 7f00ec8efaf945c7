// The second step for an array expression: from its typed syntax to terms. Tuples become several
// results, subscripts views, a part of a stage maps that read it, and a stream a loop.
#pragma once

#include <set>

#include "core/elaborate/array_checks.h"
#include "core/elaborate/reduction_call.h"

namespace pleat {

inline constexpr size_t max_inlined_nodes = 1'000'000;

class ArrayDesugarer {
public:
    ArrayDesugarer(Elaborator& names, const ArrayNames& top, BodyWriter& out, SizeChecks& checks)
        : names_(names),
          context_(names.context()),
          tree_(names.tree()),
          top_(top),
          out_(out),
          checks_(checks) {}

    Values value(NodeId node);
    // Each part is cheap to mention more than once.
    Values shared(NodeId node) { return shared(node, value(node)); }
    Values let(NodeId pattern, NodeId value);
    void item(NodeId node);
    NamedFunction definition(NodeId node);

private:
    struct Subscript {
        NodeId node;
        Term begin;
        Term end;  // Null for an index.
    };
    // What a function's results must satisfy, which is checked inside it.
    using Demand = std::function<void(const Values& results)>;

    Values value_of_form(NodeId node);
    Term scalar(NodeId node) { return value(node).front(); }
    Term size(NodeId node);
    Values shared(NodeId node, Values values);
    Values name(NodeId word);
    Values scalar_operator(NodeId node, Nodes children);
    Values scope(NodeId node, const std::function<Values(NodeId)>& last);

    std::vector<Subscript> subscripts(Nodes nodes);
    Values indexed(NodeId node, NodeId word, Nodes nodes);
    Values subscripted(NodeId node, Values arrays, const std::vector<Subscript>& subscripts);
    Values stage_window(NodeId node, Term stage, std::span<const Subscript> rest,
                        Values coordinates);
    Values with(NodeId node, Nodes children);

    Values parameters_like(std::string_view name, const Values& models);
    Values bind_parameters(NodeId word, const Values& models);
    Body body(const std::function<Values()>& read, const Demand& demand = nullptr);
    Term function(NodeId node, const std::vector<Values>& models, const Demand& demand);
    Demand regular(NodeId node, size_t outer_parameters = 0);
    Demand alike(NodeId node, const Values& wanted);
    Values call(NodeId node, Nodes children);
    Values call_named(NodeId node, const NamedFunction& function, const Values& arguments);

    // For their types and shapes only.
    static Values rows(Values arrays);
    static Term over(Op op, Term function, Values operands, int64_t payload = 0);
    std::vector<Values> zipped(Nodes nodes);
    Values combiner(Nodes arguments, const Values& rows, const Values& operands);
    Values operation(NodeId node, Op op, Nodes arguments);
    Values view(NodeId node, Op op, Nodes arguments);
    Values derived(NodeId node, Derived which, Nodes arguments);
    Values gathered(NodeId node, Nodes pieces);
    Values stream(NodeId node, Nodes arguments);

    Values branch(NodeId node, Nodes children);
    Values trimmed(NodeId node, const std::set<size_t>& ragged, Values values);
    Values repeat(NodeId node, Nodes children);
    Values reduction(const ReductionCall& written, size_t depth,
                     const std::function<Term(Term model)>& start);
    Values sweep(NodeId node, Nodes children);
    Term sink(NodeId node);
    Term invariant(NodeId node, Term term);

    Elaborator& names_;
    Context& context_;
    const Tree& tree_;
    const ArrayNames& top_;
    BodyWriter& out_;
    SizeChecks& checks_;
    LocalNames<Values> locals_;
    std::optional<size_t> sweep_age_;  // Directly in a sweep, the writer's age at its start.
    size_t nodes_read_ = 0;
};

}  // namespace pleat
