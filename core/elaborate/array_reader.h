// From the syntax of array expressions to terms. A text is read twice by the same code: a trial
// gathers what it demands of its types, as the Elaborator's `infer` does, and then it is built.
// What could go wrong at run time, such as an index out of bounds, becomes a `check` item.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/elaborate/statements.h"
#include "core/ir/arrays.h"
#include "core/ir/pipeline.h"
#include "core/reason/oracle.h"

namespace pleat {

inline constexpr size_t max_inlined_nodes = 1'000'000;

class ArrayReader {
public:
    explicit ArrayReader(Elaborator& names);

    // Whether only this reader can read the expression.
    bool is_about_arrays(NodeId root);

    // Raises `Error` at an array operation, for a place that cannot hold one.
    void refuse_operations(NodeId root);
    std::vector<NodeId> words_of(NodeId pattern) const;

    // Keeps inner variables from taking a name that the top level uses.
    void reserve(std::string_view name) { taken_.emplace(name); }
    void add_parameter(const Parameter& parameter, bool is_input);
    void assume(Term requirement);
    bool has_meaning(std::string_view name) const;

    void read_function(NodeId definition);
    // Each gives the items that do the work. The names then have a meaning for stages too.
    std::vector<Term> read_let(NodeId pattern, NodeId value);
    std::vector<Term> read_outputs(NodeId pattern, const std::vector<Parameter>& outputs,
                                   NodeId value);
    std::vector<Term> read_check(NodeId check);
    // A stage's definition, with each read of an array of tuples as reads of its parts.
    Term with_parts(Term definition) const;

    // The pattern, replacement and guard of a rule. An array variable has as few dimensions as its
    // first use needs, and `extra_rank` more.
    std::array<Term, 3> read_rule(NodeId pattern, NodeId replacement, std::optional<NodeId> guard,
                                  size_t extra_rank);

    // The variables that the text names, and where.
    TermMap<Location> declared;

private:
    using Slot = Elaborator::Slot;
    using Children = std::span<const NodeId>;
    // In the trial a term has the right rank, and `slot` has its element type.
    struct Leaf {
        Term term;
        Slot slot;
    };
    // A tuple of arrays and an array of tuples are the same: a leaf for each part.
    using Value = std::vector<Leaf>;
    struct Local {
        Value value;
        bool is_accumulator = false;
    };
    struct Closure {
        Term term;
        Value results;
    };
    struct NamedFunction {
        Term lambda;  // Takes the sizes, then the parameters.
        size_t sizes;
        size_t nodes;
    };
    struct Subscript {
        NodeId node;
        Term begin;
        Term end;  // Null for an index.
    };
    struct Operation;
    // What a function's results must satisfy, which is checked inside it.
    using Demand = std::function<void(const Value& results, size_t first_inner)>;

    // array_reader.cpp: names, scopes and scalars.
    static Values terms_of(const Value& value);
    static Value joined(const std::vector<Value>& groups);
    std::vector<Term> read_twice(NodeId first, NodeId last, const std::function<void()>& read);
    void publish(NodeId word, const Value& value);
    Value settled(Terms terms);
    Value value(NodeId node, size_t rank_hint = 0);
    Value value_of_form(NodeId node, size_t rank_hint);
    Value name(NodeId word, size_t rank_hint);
    Value rule_variable(NodeId word, size_t rank);
    Value scalar_operator(NodeId node, Children children);
    Value tuple_select(NodeId node, const std::vector<Value>& operands);
    Leaf single(NodeId node, const Value& value, size_t rank);
    Term scalar(NodeId node, Elem elem);
    Value scope(NodeId node, const std::function<Value(NodeId)>& last);
    void statement(NodeId node);
    Value let(NodeId pattern, NodeId value);
    std::vector<Value> taken_apart(NodeId pattern, const Value& value) const;
    void bind(NodeId word, Local local);
    void unbind_after(size_t mark);
    Term new_variable(std::string_view name, Type type);
    Value parameters_like(std::string_view name, const Value& model);
    Value bound(NodeId node, Term operation, const Value& like);
    Value results(NodeId node, Term operation, const Value& like);
    Value shared(NodeId node, Value value);

    // array_shapes.cpp: what must agree, subscripts and views.
    std::string at_line(NodeId node);
    bool is_stage(Term array) const { return !stored_.contains(array); }
    void add_check(Term check);
    void check_reads(NodeId node, Term scalar);
    void require_same_size(NodeId node, Term wanted, Term given);
    void require_same_kind(NodeId node, const Value& wanted, const Value& given);
    void require_alike(NodeId node, const Value& wanted, const Value& given);
    bool mentions_inner(Term term, size_t first_inner) const;
    Demand regular(NodeId node);
    Demand alike(NodeId node, Value wanted);
    Term size(NodeId node);
    Value arrays(NodeId node, size_t rank = 1);
    std::vector<Value> zipped(Children nodes);
    Value rows(const Value& arrays);
    std::vector<Subscript> subscripts(Children nodes);
    Value indexed(NodeId node, NodeId word, Children nodes, size_t rank_hint);
    Value subscripted(NodeId node, Value arrays, const std::vector<Subscript>& subscripts);
    Value stage_window(NodeId node, Term stage, std::span<const Subscript> rest,
                       Values coordinates);
    Value with(NodeId node, Children children);
    void add_into(Children children);
    Value view(NodeId node, Op op, Children arguments, size_t rank_hint);

    // array_operations.cpp: functions, and whatever takes one.
    static const Operation* operation_named(std::string_view name);
    bool is_array_call(std::string_view name);
    Value call(NodeId node, Children children, size_t rank_hint);
    Closure closure(const Value& parameters, const std::function<Value()>& read,
                    const Demand& demand);
    Closure function(NodeId node, std::vector<Value> models, const Demand& demand,
                     bool takes_accumulator = false);
    Value call_named(NodeId node, const NamedFunction& function, const Value& arguments);
    Values combiner(NodeId function, NodeId neutral, const Value& rows);
    Value map(NodeId node, Op op, Children arguments);
    Value reduce(NodeId node, Op op, Children arguments);
    Value scatter(NodeId node, Op op, Children arguments);
    Value hist(NodeId node, Op op, Children arguments);
    Value stream(NodeId node, Op op, Children arguments);
    Value accumulate(NodeId node, Op op, Children arguments);
    Value apply(NodeId node, Op op, Children arguments);

    // array_control.cpp: branches, loops and sweeps.
    Value running(NodeId node, Op op, Children arguments);
    Value branch(NodeId node, Children children);
    Value repeat(NodeId node, Children children);
    Value sweep(NodeId node, Children children);
    Term sink(NodeId node, Value& like);
    Term invariant(NodeId node, Term term);

    Elaborator& names_;
    Context& context_;
    const Tree& tree_;
    Oracle oracle_;
    bool is_trial_ = false;
    size_t extra_rank_ = 0;
    int depth_ = 0;
    size_t nodes_read_ = 0;

    std::vector<Term> items_;            // Of the innermost body.
    std::optional<size_t> sweep_start_;  // In a sweep's own body, the first variable born in it.
    int accumulators_ = 0;
    std::unordered_map<std::string_view, std::vector<Local>> locals_;
    std::vector<std::string_view> local_names_;
    std::unordered_map<std::string_view, Values> top_level_;
    std::unordered_map<std::string_view, NamedFunction> functions_;
    std::unordered_map<std::string_view, Leaf> rule_variables_;
    std::unordered_map<std::string_view, Value> function_variables_;  // What each is handed.
    std::unordered_map<NodeId, NodeId> patterns_;  // What a `let` calls the results of a node.
    std::unordered_set<NodeId> top_level_words_;
    std::unordered_set<std::string> taken_;
    TermSet checked_;  // The conditions of the checks in scope.
    std::vector<Term> checked_order_;
    TermMap<size_t> born_;  // In order.
    TermMap<Shape> shapes_;
    TermSet stored_;  // Inputs and results. Any other array is a stage.
    TermMap<Values> tuple_arrays_;
    std::vector<uint32_t> line_ends_;
};

}  // namespace pleat
