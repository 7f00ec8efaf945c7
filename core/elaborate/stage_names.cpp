#include "core/elaborate/stage_names.h"

#include <fmt/format.h>

#include "core/elaborate/edges.h"
#include "core/elaborate/program.h"
#include "core/syntax/forms.h"
#include "core/term/evaluate.h"

namespace pleat {
namespace {

constexpr size_t most_steps = 20'000;

}  // namespace

std::vector<NodeId> subtree(const Tree& tree, NodeId root) {
    std::vector<NodeId> nodes;
    for (uint32_t at = tree[root].first; at <= static_cast<uint32_t>(root); at++)
        nodes.push_back(static_cast<NodeId>(at));
    return nodes;
}

void StageProgram::add(NodeId node, Term item) {
    if (++definitions > max_stages)
        top.fail(node, fmt::format("a pipeline has at most {} definitions", max_stages));
    items.push_back(arrays.with_parts(item));
    if (const auto check = Check::match(item)) return arrays.assume(check->condition);
    const Define define = Define::of(item);
    if (define.is_update()) {
        pipeline.updated_at[define.array].push_back(top.tree().where(node));
        return;
    }
    pipeline.declared_at[define.array] = top.tree().where(node);
    arrays.reserve(define.array.name());
    top.bind(define.array.name(), define.array);
}

void StageProgram::step(NodeId node) {
    if (++steps > most_steps)
        top.fail(node, fmt::format("reading the program takes more than {} turns of const loops "
                                   "and calls of stage functions",
                                   most_steps));
}

bool StageProgram::makes_stages(NodeId call) const {
    const std::string_view name = top.tree().text(top.tree().children(call).front());
    return stage_functions.contains(name) ||
           (edge_named(name) && !defs.contains(name) &&
            top.context().definitions(top.context().intern(name)).empty());
}

const Parameter* StageProgram::output_named(std::string_view name) const {
    for (const Parameter& each : pipeline.outputs) {
        if (each.variable.name() == name) return &each;
    }
    return nullptr;
}

bool StageProgram::is_taken(std::string_view name) const {
    return top.lookup(name) || output_named(name) != nullptr || arrays.has_meaning(name) ||
           arrays.has_made(name) || promised.contains(name);
}

std::string StageProgram::unused_name(std::string_view hint) const {
    std::string name(hint);
    for (int number = 2; is_taken(name); number++) name = fmt::format("{}{}", hint, number);
    return name;
}

Term StageProgram::array_variable(NodeId node, std::string_view name, Type element,
                                  size_t rank) const {
    if (rank > max_rank)
        top.fail(node, fmt::format("an array has at most {} dimensions", max_rank));
    const Term array = top.context().variable(name, element.array(rank));
    const Parameter* output = output_named(name);
    if (output != nullptr && output->variable != array) {
        top.fail(node, fmt::format("the output '{}' is declared with {} dimensions of {}", name,
                                   output->shape.size(), name_of(output->variable.elem())));
    }
    return array;
}

bool StageNames::is_callers(Term stage) const {
    return std::ranges::any_of(Terms(program.items).first(items_before_), [&](Term each) {
        return each.is(Op::Define) && array_of(each) == stage;
    });
}

bool StageNames::has_meaning(std::string_view name) const {
    return names.lookup(name) || families.contains(name) || runs.contains(name) ||
           (is_pipeline() && program.arrays.has_meaning(name));
}

void StageNames::require_new(NodeId word) const {
    const std::string_view name = tree_.text(word);
    if (has_meaning(name) || (is_pipeline() && program.output_named(name) != nullptr))
        names.fail(word, fmt::format("the name '{}' is already in use", name));
}

Term StageNames::new_variable(std::string_view name) const {
    // A run makes up names, which the text may have too.
    const bool is_taken =
        program.is_taken(name) || std::ranges::count(variables(), name, &Term::name) > 0;
    const Term variable = is_taken ? names.context().fresh(name) : names.context().variable(name);
    program.arrays.avoid(variable);
    return variable;
}

Term StageNames::bind_variable(NodeId word) {
    const Term variable = new_variable(tree_.text(word));
    bind_value(word, variable);
    bound_.back().variables = {variable};
    return variable;
}

std::vector<Term> StageNames::bind_run(NodeId word, size_t count) {
    require_new(word);
    const std::string_view name = tree_.text(word);
    std::vector<Term> variables(count);
    for (size_t i = 0; i < count; i++)
        variables[i] = new_variable(count == 1 ? std::string(name) : fmt::format("{}_{}", name, i));
    bound_.push_back({name, variables});
    return runs[name] = variables;
}

void StageNames::bind_value(NodeId word, Term value) {
    require_new(word);
    bound_.push_back({tree_.text(word), {}});
    names.bind(tree_.text(word), value);
}

std::vector<Term> StageNames::variables() const {
    std::vector<Term> all;
    for (const Bound& each : bound_) std::ranges::copy(each.variables, std::back_inserter(all));
    return all;
}

void StageNames::unbind_to(size_t depth) {
    for (; bound_.size() > depth; bound_.pop_back()) {
        if (runs.erase(bound_.back().name) == 0) names.unbind(bound_.back().name);
    }
}

int64_t StageNames::constant(NodeId node, Elem elem) {
    return constant(node, names.expression(node, elem));
}

int64_t StageNames::constant(NodeId node, Term value) const {
    const std::optional<Scalar> known = value.reads_memory() ? std::nullopt : evaluate(value, {});
    if (!known)
        names.fail(node, "this must be known while the program is read",
                   "it may use literals, constants and the counter of a const for");
    return known->bits;
}

void StageNames::expand(NodeId node, const std::function<void(NodeId)>& read) {
    const std::vector<NodeId> parts = tree_.children(node);
    const size_t outer = depth();
    if (tree_.form(node) == Form::ConstIf) {
        const auto [condition, then, otherwise] = IfSyntax::of(parts);
        read(constant(condition, Elem::Bool) != 0 ? then : otherwise);
        return unbind_to(outer);
    }
    const auto loop = ConstForSyntax::of(parts);
    const auto range = RangeSyntax::of(tree_, loop.range);
    const int64_t end = constant(range.end);
    for (int64_t turn = constant(range.begin); turn < end; turn++) {
        program.step(node);
        bind_value(loop.counter, names.context().index(turn));
        read(loop.body);
        unbind_to(outer);
    }
}

bool StageNames::is_member(NodeId node) const {
    return tree_.form(node) == Form::Index &&
           families.contains(tree_.text(tree_.children(node).front()));
}

Term StageNames::member(NodeId node, int64_t number) const {
    const std::string_view name = tree_.text(tree_.children(node).front());
    const Family& family = families.at(name);
    if (!family.contains(number))
        names.fail(node, fmt::format("'{}[{}]' is not defined yet", name, number));
    return family.at(number);
}

Term StageNames::find(NodeId name) {
    if (tree_.form(name) != Form::Index) return names.lookup(tree_.text(name));
    if (!is_member(name)) return {};
    const Family& family = families.at(tree_.text(tree_.children(name).front()));
    const auto found = family.find(number_of(name));
    return found == family.end() ? Term() : found->second;
}

Term StageNames::stage(NodeId name) {
    if (is_member(name)) return member(name, number_of(name));
    if (tree_.form(name) != Form::Word && tree_.form(name) != Form::Name)
        names.fail(name, "expected the name of a stage");
    return names.array_named(name);
}

int64_t StageNames::number_of(NodeId member) {
    const std::vector<NodeId> parts = tree_.children(member);
    if (parts.size() != 2) names.fail(member, "one number tells the stages of a family apart");
    const int64_t number = constant(parts.back());
    if (number < 0) names.fail(parts.back(), "the stages of a family are numbered from 0");
    return number;
}

std::string StageNames::claim(NodeId name) {
    const bool is_numbered = tree_.form(name) == Form::Index;
    const NodeId word = is_numbered ? tree_.children(name).front() : name;
    const std::string_view own = tree_.text(word);
    const auto result = results_.find(own);
    std::string full = result == results_.end() ? prefix_ + std::string(own) : result->second;
    if (is_numbered && !is_member(name)) require_new(word);
    if (is_numbered) full += fmt::format("_{}", number_of(name));
    if (is_numbered && program.arrays.has_made(full)) full = names.context().fresh(full).name();
    // A call whose result is that of its caller has the caller's prefix too.
    if (!is_pipeline() && result == results_.end()) full = program.unused_name(full);
    const bool is_in_use = is_numbered ? static_cast<bool>(find(name)) : has_meaning(own);
    if (is_in_use || program.top.lookup(full) || program.arrays.has_meaning(full))
        names.fail(word, fmt::format("the name '{}' is already in use", is_numbered ? full : own));
    return full;
}

void StageNames::define(NodeId name, Term stage) {
    if (tree_.form(name) == Form::Index) {
        const int64_t number = number_of(name);
        families[tree_.text(tree_.children(name).front())][number] = stage;
    } else if (names.lookup(tree_.text(name)) != stage) {
        names.bind(tree_.text(name), stage);
    }
}

}  // namespace pleat
