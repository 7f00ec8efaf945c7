#include "core/elaborate/array_writer.h"

#include "core/ir/tuples.h"

namespace pleat {
namespace {

// Arithmetic, or a view of named arrays.
bool is_free(Term value) {
    if (value.is(Op::Whole) || !value.reads_memory()) return true;
    return is_view(value.op()) && rank_of(value) > 0 &&
           std::ranges::all_of(value.operands(), is_free);
}

}  // namespace

Term BodyWriter::new_variable(std::string_view name, Type type) {
    Context& context = names_.context();
    // A name that is made up must differ from all that the text has.
    for (size_t at = 0; born_.empty() && at < tree_.nodes.size(); at++) {
        if (tree_.nodes[at].form == Form::Word) context.intern(tree_.text(static_cast<NodeId>(at)));
    }
    Term variable = context.variable(name, type);
    if (taken_.contains(std::string(name))) variable = context.fresh(name, type);
    taken_.emplace(variable.name());
    made_.emplace(variable.name());
    born_.emplace(variable, born_.size());
    return variable;
}

Term BodyWriter::parameter(std::string_view name, Term model) {
    return whole(new_variable(name, model.type()), shape_of(model));
}

Values BodyWriter::bound(NodeId node, Term operation) {
    const std::vector<NodeId> words =
        patterns_.contains(node) ? words_of(names_, patterns_.at(node)) : std::vector<NodeId>();
    std::vector<size_t> named;
    for (size_t i = 0, count = layouts_of(operation).size(); i < count; i++) {
        if (!is_count(operation, i)) named.push_back(i);
    }
    const bool is_word_each = words.size() == named.size();
    size_t part = 0;
    std::string last;
    const Values binders = binders_for(operation, [&](size_t result, Type type) {
        if (is_count(operation, result)) {
            const Term count = new_variable(last + ".length", type);
            limit(count, operation.is(Op::Sweep) ? SweepOp::of(operation).width
                                                 : length_of(Filter::of(operation).arrays.front()));
            return count;
        }
        const NodeId word = words.empty() ? node : words[is_word_each ? part : 0];
        const std::string name =
            words.empty() ? std::string(result_name(operation))
                          : part_name(tree_.text(word), part, is_word_each ? 1 : named.size());
        if (name == tree_.text(word) && kept_words_.erase(word) > 0) taken_.erase(name);
        if (avoided_.contains(names_.context().variable(name, type))) taken_.insert(name);
        const Term variable = new_variable(name, type);
        declared[variable] = tree_.where(word);
        last = variable.name();
        part++;
        return variable;
    });
    items_.push_back(binding(binders, operation));
    Values values(named.size());
    std::ranges::transform(named, values.begin(), [&](size_t i) { return binders[i]; });
    return values;
}

Values BodyWriter::results(NodeId node, Term operation) {
    return rank_of(operation) > 0 && open_accumulators == 0 ? Values{operation}
                                                            : bound(node, operation);
}

Term BodyWriter::unnamed(NodeId node, Term value) {
    const Term binder = parameter(result_name(value), value);
    declared[variable_of(binder)] = tree_.where(node);
    items_.push_back(binding(binder, value));
    return binder;
}

Term BodyWriter::copy_of(Term variable, const TermMap<Term>& meanings) {
    const Term copy = new_variable(variable.name(), variable.type());
    if (declared.contains(variable)) declared[copy] = declared.at(variable);
    if (limits_.contains(variable)) limit(copy, substitute(limits_.at(variable), meanings));
    return copy;
}

Term BodyWriter::shared(NodeId node, Term value) {
    return is_free(value) ? value : bound(node, value)[0];
}

void BodyWriter::add(Term item) {
    if (item.is(Op::Check)) {
        const Term condition = Check::of(item).condition;
        if (!checked_.insert(condition).second) return;
        checked_order_.push_back(condition);
    }
    items_.push_back(item);
}

Body BodyWriter::body(const std::function<Values()>& fill) {
    std::vector<Term> outer = take_items();
    const size_t checks = checked_order_.size();
    Values values = fill();
    for (; checked_order_.size() > checks; checked_order_.pop_back())
        checked_.erase(checked_order_.back());
    return {std::exchange(items_, std::move(outer)), std::move(values)};
}

bool BodyWriter::mentions_younger(Term term, size_t age) const {
    TermSet own;
    for (const Term each : post_order(term)) {
        for (const Term binder : names_made_by(each)) own.insert(variable_of(binder));
    }
    return std::ranges::any_of(find_all(term, Op::Var), [&](Term each) {
        return born_.contains(each) && born_.at(each) >= age && !own.contains(each);
    });
}

Term BodyWriter::capacity_for(Term size, size_t age) const {
    const bool is_counted = std::ranges::any_of(find_all(size, Op::Var), [&](Term each) {
        return limits_.contains(each) && mentions_younger(each, age);
    });
    const Term bound = is_counted ? upper_bound(size, age) : Term();
    return bound ? collected_size(bound) : bound;
}

Term BodyWriter::upper_bound(Term size, size_t age) const {
    if (!mentions_younger(size, age)) return size;
    if (limits_.contains(size)) return upper_bound(limits_.at(size), age);
    const Op op = size.op();
    const bool is_scaled = (op == Op::Mul || op == Op::Div) && size.right().is(Op::Const) &&
                           size.right().payload() > 0;
    if (!is_scaled && op != Op::Add && op != Op::Min && op != Op::Max && op != Op::Select)
        return {};
    Term all;
    for (const Term each : size.operands().subspan(op == Op::Select ? 1 : 0)) {
        const Term bound = upper_bound(each, age);
        if (!bound && op != Op::Min) return {};
        if (bound)
            all = !all || (all == bound && op != Op::Add && !is_scaled)
                      ? bound
                      : make(op == Op::Select ? Op::Max : op, {all, bound});
    }
    return all;
}

}  // namespace pleat
