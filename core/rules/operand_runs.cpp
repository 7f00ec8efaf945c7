#include "core/rules/operand_runs.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "core/elaborate/pattern_variables.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

constexpr size_t most_runs = 4;
constexpr size_t longest_in_array_rule = 4;

using Lengths = std::map<std::string_view, size_t>;

std::string_view name_of_run(const Tree& tree, NodeId run) {
    return tree.text(tree.children(run).front());
}

std::string_view callee(const Tree& tree, NodeId node) {
    return tree.form(node) == Form::Call ? tree.text(tree.children(node).front()) : "";
}

// There, the last variable takes all that is left, so a run is one variable or none.
bool is_collected(const Tree& tree, NodeId node) {
    if (tree.form(node) != Form::Operator)
        return callee(tree, node) == "min" || callee(tree, node) == "max";
    return info(tree[node].op).has(trait::Associates);
}

// Calls `visit` with each run that stands among operands, and the node that they are of.
void for_each_operand_run(const Tree& tree, NodeId node, const auto& visit) {
    const std::vector<NodeId> children = tree.children(node);
    for (const NodeId child : children) {
        if (tree.form(child) == Form::Run) {
            const bool is_attribute = tree.form(tree.children(child).front()) == Form::Call;
            if (tree.form(node) != Form::Block && !is_attribute) visit(child, node);
        } else if (tree.form(node) != Form::Declaration ||
                   tree[child].first + 4 != static_cast<uint32_t>(child) + 1) {
            // The other case is `T[shape...]`, which is the whole shape.
            for_each_operand_run(tree, child, visit);
        }
    }
}

class Writer {
public:
    Writer(const Tree& from, const Lengths& lengths) : from_(from), lengths_(lengths) {}

    Tree tree_of(NodeId rule) {
        copy(rule, false);
        const Source& source = *from_.source;
        to_.source = std::make_shared<Source>(Source{source.name, source.text + names_});
        to_.roots = {static_cast<NodeId>(mark() - 1)};
        return std::move(to_);
    }

private:
    uint32_t mark() const { return static_cast<uint32_t>(to_.nodes.size()); }
    void close(NodeId like, uint32_t first, Form form, Op op = Op::Const) {
        to_.nodes.push_back({form, op, from_[like].begin, from_[like].end, first});
    }
    // Nodes only point into the source, so new names go after its end.
    void add_name(Form form, const std::string& name) {
        const auto begin = static_cast<uint32_t>(from_.source->text.size() + names_.size() + 1);
        names_ += '\n' + name;
        to_.nodes.push_back(
            {form, Op::Const, begin, begin + static_cast<uint32_t>(name.size()), mark()});
    }
    void add_member(std::string_view run, size_t number) {
        add_name(Form::Name, fmt::format("{}.{}", run, number));
    }

    // Empty unless the node names a run of operands, with its dots or without.
    std::string_view run_named(NodeId node) const {
        const Form form = from_.form(node);
        const std::string_view name =
            form == Form::Run ? name_of_run(from_, node) : from_.text(node);
        return (form == Form::Run || form == Form::Name) && lengths_.contains(name) ? name : "";
    }

    void copy(NodeId node, bool is_shape) {
        const std::vector<NodeId> children = from_.children(node);
        const bool has_run =
            std::ranges::any_of(children, [&](NodeId each) { return !run_named(each).empty(); });
        const std::string_view function = callee(from_, node);
        const bool asks = function == "pure" || function == "uses" || function == "disjoint";
        if (has_run && asks) return copy_question(node, children);
        if (has_run && is_collected(from_, node)) return copy_collected(node, children);
        const uint32_t first = mark();
        for (const NodeId child : children) {
            const std::string_view run = run_named(child);
            const size_t count = run.empty() ? 1 : lengths_.at(run);
            for (size_t i = 0; i < count; i++) {
                const uint32_t own = mark();
                run.empty() ? copy(child, is_shape || from_.form(node) == Form::Declaration)
                            : add_member(run, i);
                // In brackets, a lone name is one extent and not the whole shape.
                if (has_run && is_shape && to_.nodes.back().form == Form::Name)
                    close(child, own, Form::Tuple);
            }
        }
        close(node, first, from_.form(node), from_[node].op);
    }

    // As a chain of pairs.
    void copy_collected(NodeId node, std::vector<NodeId> operands) {
        const NodeId word = operands.front();
        const bool is_call = from_.form(node) == Form::Call;
        if (is_call) operands.erase(operands.begin());
        std::erase_if(operands, [&](NodeId each) {
            return !run_named(each).empty() && lengths_.at(run_named(each)) == 0;
        });
        if (operands.empty())
            throw Error(from_.where(node),
                        "this needs an operand beside its runs, which may be empty");
        std::vector<uint32_t> firsts;
        for (const NodeId& each : operands) {
            if (&each != &operands.back()) {
                firsts.push_back(mark());
                if (is_call) copy(word, false);
            }
            run_named(each).empty() ? copy(each, false) : add_member(run_named(each), 0);
        }
        for (; !firsts.empty(); firsts.pop_back())
            close(node, firsts.back(), from_.form(node), from_[node].op);
    }

    // A run uses a name if any member does. It is pure, or disjoint, if all are.
    void copy_question(NodeId node, const std::vector<NodeId>& children) {
        const NodeId run =
            *std::ranges::find_if(children, [&](NodeId each) { return !run_named(each).empty(); });
        const bool is_any = callee(from_, node) == "uses";
        const uint32_t first = mark();
        const size_t length = lengths_.at(run_named(run));
        if (length == 0) add_name(Form::Name, is_any ? "false" : "true");
        for (size_t i = 0; i < length; i++) {
            const uint32_t own = mark();
            for (const NodeId each : children)
                each == run ? add_member(run_named(run), i) : copy(each, false);
            close(node, own, Form::Call);
            if (i > 0) close(node, first, Form::Operator, is_any ? Op::Or : Op::And);
        }
    }

    const Tree& from_;
    const Lengths& lengths_;
    Tree to_;
    std::string names_;
};

}  // namespace

std::vector<Tree> with_operand_runs_written(const Tree& tree, NodeId rule, bool is_about_arrays) {
    const NodeId pattern = RuleSyntax::of(tree, rule).pattern;
    Lengths longest;
    for_each_operand_run(tree, pattern, [&](NodeId run, NodeId parent) {
        size_t& length =
            longest.try_emplace(name_of_run(tree, run), max_pattern_rank).first->second;
        if (is_collected(tree, parent)) length = 1;
        if (longest.size() > most_runs)
            throw Error(tree.where(run),
                        fmt::format("a rule has at most {} runs of operands", most_runs));
    });
    for_each_operand_run(tree, rule, [&](NodeId run, NodeId parent) {
        const std::string_view function = callee(tree, parent);
        if (longest.contains(name_of_run(tree, run))) return;
        const bool asks = function == "pure" || function == "uses" || function == "disjoint";
        throw Error(
            tree.where(tree.children(run).front()),
            fmt::format("'{}' is no run of operands in the pattern", name_of_run(tree, run)),
            asks ? "a guard names a run of statements without its dots" : "");
    });
    if (longest.empty()) return {};
    const size_t limit = longest.size() > 2                      ? 2
                         : longest.size() > 1 || is_about_arrays ? longest_in_array_rule
                                                                 : max_pattern_rank;
    std::vector<Lengths> all(1);
    for (const auto& [name, most] : longest) {
        for (const Lengths& others : std::exchange(all, {})) {
            for (size_t length = std::min(most, limit) + 1; length-- > 0;)
                all.emplace_back(others)[name] = length;
        }
    }
    std::vector<Tree> trees;
    trees.reserve(all.size());
    for (const Lengths& lengths : all) trees.push_back(Writer(tree, lengths).tree_of(rule));
    return trees;
}

}  // namespace pleat
