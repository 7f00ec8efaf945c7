// The ArrayReader's sizes, subscripts and views.
#include <fmt/format.h>

#include <numeric>

#include "core/elaborate/array_reader.h"
#include "core/syntax/print.h"

namespace pleat {

std::string ArrayReader::at_line(NodeId node) {
    const std::string& text = tree_.source->text;
    for (uint32_t at = line_ends_.empty() ? 0 : UINT32_MAX; at <= text.size(); at++) {
        if (at == text.size() || text[at] == '\n') line_ends_.push_back(at);
    }
    return fmt::format("at line {}", std::ranges::lower_bound(line_ends_, tree_[node].begin) -
                                         line_ends_.begin() + 1);
}

void ArrayReader::add_check(Term check) {
    if (is_trial_ || names_.in_pattern()) return;
    // IR that was printed has its checks already.
    if (!checked_.insert(check[0]).second) return;
    checked_order_.push_back(check[0]);
    items_.push_back(check);
}

void ArrayReader::assume(Term requirement) {
    checked_.insert(requirement);
    oracle_.facts().assume(requirement);
}

void ArrayReader::check_reads(NodeId node, Term scalar) {
    for (const Term read : find_all(scalar, Op::Read)) {
        const auto shape = shapes_.find(read[0]);
        for (size_t d = 0; shape != shapes_.end() && !is_stage(read[0]) && d < shape->second.size();
             d++)
            add_check(bounds_check(read[d + 1], shape->second[d],
                                   fmt::format("of '{}' {}", read[0].name(), at_line(node))));
    }
}

// Sizes that the arguments decide must be equal for all arguments. Others are compared at run time.
void ArrayReader::require_same_size(NodeId node, Term wanted, Term given) {
    if (is_trial_ || names_.in_pattern() || wanted == given) return;
    const Term claim = eq(wanted, given);
    const bool is_static = !claim.reads_memory() && !mentions_inner(claim, 0);
    if (oracle_.facts().known(claim)) return;
    const Proof proof = is_static ? oracle_.prove(claim) : Proof();
    if (proof.verdict == Verdict::No) {
        names_.fail(node,
                    fmt::format("size mismatch: this has size {}, where {} is needed",
                                expression_text(given), expression_text(wanted)),
                    claim.contains(Op::Var)
                        ? fmt::format("if they are always equal, say so first: require {}",
                                      expression_text(claim))
                        : "");
    }
    if (!proof)
        add_check(check(
            claim,
            fmt::format("size mismatch {}: the size is {{}}, where {{}} is needed", at_line(node)),
            {given, wanted}));
}

void ArrayReader::require_same_kind(NodeId node, const Value& wanted, const Value& given) {
    if (wanted.size() != given.size())
        names_.fail(node, fmt::format("type clash: a value of {} part{}, where one of {} is needed",
                                      given.size(), given.size() == 1 ? "" : "s", wanted.size()));
    for (size_t i = 0; i < wanted.size() && is_trial_; i++) {
        const size_t rank = rank_of(given[i].term);
        if (rank != rank_of(wanted[i].term))
            names_.fail(
                node,
                fmt::format("type clash: a value of {} dimension{}, where one of {} is needed",
                            rank, rank == 1 ? "" : "s", rank_of(wanted[i].term)));
        names_.unify(node, wanted[i].slot, given[i].slot);
    }
}

void ArrayReader::require_alike(NodeId node, const Value& wanted, const Value& given) {
    require_same_kind(node, wanted, given);
    for (size_t i = 0; i < wanted.size(); i++) {
        const Shape shape = shape_of(given[i].term);
        const Shape needed = shape_of(wanted[i].term);
        for (size_t d = 0; d < shape.size(); d++) require_same_size(node, needed[d], shape[d]);
    }
}

bool ArrayReader::mentions_inner(Term term, size_t first_inner) const {
    TermSet own;
    for (const Term each : post_order(term)) {
        for (const Term binder : names_made_by(each)) own.insert(variable_of(binder));
    }
    return !is_trial_ && std::ranges::any_of(find_all(term, Op::Var), [&](Term each) {
        return born_.contains(each) && born_.at(each) >= first_inner && !own.contains(each);
    });
}

ArrayReader::Demand ArrayReader::regular(NodeId node) {
    return [this, node](const Value& results, size_t first_inner) {
        for (const Leaf& leaf : results) {
            for (const Term size : shape_of(leaf.term)) {
                if (mentions_inner(size, first_inner))
                    names_.fail(node,
                                fmt::format("the size of this result, {}, is known only inside it",
                                            expression_text(size)),
                                "reduce the result, or slice it to a size from outside");
            }
        }
    };
}

ArrayReader::Demand ArrayReader::alike(NodeId node, Value wanted) {
    return [this, node, wanted = std::move(wanted)](const Value& results, size_t) {
        require_alike(node, wanted, results);
    };
}

Term ArrayReader::size(NodeId node) {
    const Term size = shared(node, {{scalar(node, Elem::Index), {}}})[0].term;
    add_check(check(0 <= size, fmt::format("the size {{}} {} is negative", at_line(node)), {size}));
    return size;
}

ArrayReader::Value ArrayReader::arrays(NodeId node, size_t rank) {
    Value result = value(node, rank);
    if (result.empty()) names_.fail(node, "this has no value");
    for (const Leaf& leaf : result) {
        if (rank_of(leaf.term) == 0) names_.fail(node, "expected an array");
    }
    return result;
}

std::vector<ArrayReader::Value> ArrayReader::zipped(Children nodes) {
    std::vector<Value> groups;
    for (const NodeId node : nodes) {
        groups.push_back(arrays(node));
        for (const Leaf& leaf : groups.back())
            require_same_size(node, shape_of(groups[0][0].term)[0], shape_of(leaf.term)[0]);
    }
    return groups;
}

// For their types and shapes only.
ArrayReader::Value ArrayReader::rows(const Value& arrays) {
    Value result = arrays;
    for (Leaf& leaf : result) leaf.term = row(leaf.term, context_.index(0));
    return result;
}

std::vector<ArrayReader::Subscript> ArrayReader::subscripts(Children nodes) {
    std::vector<Subscript> all;
    for (const NodeId node : nodes) {
        const auto end = [&](NodeId each) {
            return shared(each, {{scalar(each, Elem::Index), {}}})[0].term;
        };
        const std::vector<NodeId> ends = tree_.children(node);
        all.push_back(tree_.form(node) == Form::Range
                          ? Subscript{node, end(ends[0]), end(ends[1])}
                          : Subscript{node, scalar(node, Elem::Index), {}});
    }
    return all;
}

ArrayReader::Value ArrayReader::indexed(NodeId node, NodeId word, Children nodes,
                                        size_t rank_hint) {
    const std::string_view text = tree_.text(word);
    const bool is_own =
        top_level_.contains(text) || (locals_.contains(text) && !locals_.at(text).empty());
    const Term array = is_own ? Term() : names_.lookup(text);
    std::vector<Subscript> written = subscripts(nodes);
    if (!array || !array.type().is_array()) {
        const size_t indices = std::ranges::count(written, Term(), &Subscript::end);
        return subscripted(node, name(word, std::max(written.size(), rank_hint + indices)),
                           written);
    }
    if (!is_stage(array) && rank_of(array) > 0)
        return subscripted(node, settled(std::array{whole(array, shapes_.at(array))}), written);
    for (size_t d = written.size(); shapes_.contains(array) && d < rank_of(array); d++)
        written.push_back({node, context_.index(0), shapes_.at(array)[d]});
    if (written.size() != rank_of(array)) {
        names_.fail(
            node,
            fmt::format("'{}' has {} dimensions, not {}", text, rank_of(array), written.size()),
            written.size() < rank_of(array)
                ? fmt::format(
                      "a stage has no size; give a range for each dimension, as in {}[0..n]", text)
                : "");
    }
    return stage_window(node, array, written, {});
}

ArrayReader::Value ArrayReader::subscripted(NodeId node, Value arrays,
                                            const std::vector<Subscript>& subscripts) {
    for (Leaf& leaf : arrays) {
        const Term source = leaf.term;
        const Shape shape = shape_of(source);
        if (subscripts.size() > shape.size())
            names_.fail(node, shape.empty() ? "this is not an array"
                                            : fmt::format("this array has {} dimensions, not {}",
                                                          shape.size(), subscripts.size()));
        Values coordinates;
        for (size_t d = 0; d < subscripts.size(); d++) {
            const auto& [where, begin, end] = subscripts[d];
            const Term dimension = context_.index(static_cast<int64_t>(d - coordinates.size()));
            const std::string place =
                (source.is(Op::Whole) ? fmt::format("of '{}' ", source[0].name()) : "") +
                at_line(where);
            if (!end) {
                add_check(bounds_check(begin, shape[d], place));
                leaf.term =
                    array_op(Op::At, {leaf.term, dimension, coordinates.emplace_back(begin)});
            } else if (!begin.is_constant(0) || end != shape[d] || is_trial_ ||
                       names_.in_pattern()) {
                add_check(
                    check(both(both(0 <= begin, begin <= end), end <= shape[d]),
                          fmt::format("the slice {{}}..{{}} {} is out of bounds: the size is {{}}",
                                      place),
                          {begin, end, shape[d]}));
                leaf.term = array_op(Op::Slice, {leaf.term, dimension, begin, end});
            }
        }
        if (rank_of(leaf.term) > 0 || shape.empty()) continue;
        leaf = source.is(Op::Whole) && !names_.in_pattern()
                   ? Leaf{read(source[0], coordinates), leaf.slot}
                   : results(node, leaf.term, {leaf})[0];
    }
    return arrays;
}

// A part of a stage is a nest of maps that read it.
ArrayReader::Value ArrayReader::stage_window(NodeId node, Term stage,
                                             std::span<const Subscript> rest, Values coordinates) {
    if (rest.empty()) {
        Values parts;
        for (size_t i = 0; i < context_.parts(stage.type().element()).size(); i++)
            parts.push_back(part(read(stage, coordinates), i));
        return settled(parts);
    }
    const Subscript first = rest[0];
    coordinates.push_back(first.begin);
    if (!first.end) return stage_window(node, stage, rest.subspan(1), coordinates);
    add_check(check(first.begin <= first.end,
                    fmt::format("the range {{}}..{{}} {} runs backward", at_line(node)),
                    {first.begin, first.end}));
    const Term indices = array_op(Op::Iota, {collected_size(first.end - first.begin)});
    const Value index = parameters_like("i", rows(settled(std::array{indices})));
    coordinates.back() = index[0].term + first.begin;
    const Closure inner = closure(
        index,
        [&] {
            return stage_window(rest.size() > 1 ? rest[1].node : node, stage, rest.subspan(1),
                                coordinates);
        },
        nullptr);
    return results(node, array_op(Op::Map, {inner.term, indices}), inner.results);
}

ArrayReader::Value ArrayReader::with(NodeId node, Children children) {
    const std::vector<NodeId> nodes = tree_.children(children[1]);
    Value changed = arrays(children[0], std::max<size_t>(nodes.size(), 1));
    Values indices;
    for (const NodeId each : nodes) indices.push_back(scalar(each, Elem::Index));
    Value places = changed;
    for (Leaf& leaf : places) {
        if (indices.empty() || indices.size() > rank_of(leaf.term))
            names_.fail(children[1], fmt::format("this array has {} dimensions, not {}",
                                                 rank_of(leaf.term), indices.size()));
        for (const Term index : indices) {
            add_check(bounds_check(index, shape_of(leaf.term)[0], at_line(children[1])));
            leaf.term = row(leaf.term, index);
        }
    }
    const Value given = value(children[2]);
    require_alike(children[2], places, given);
    for (size_t i = 0; i < changed.size(); i++)
        changed[i] = results(
            node, array_op(Op::With, {changed[i].term, list(context_, indices), given[i].term}),
            {changed[i]})[0];
    return changed;
}

void ArrayReader::add_into(Children children) {
    const std::vector<NodeId> target = tree_.children(children[0]);
    const auto local = tree_.form(children[0]) == Form::Index ? locals_.find(tree_.text(target[0]))
                                                              : locals_.end();
    if (local == locals_.end() || local->second.empty() || !local->second.back().is_accumulator)
        names_.fail(children[0], "only an element of an accumulator can be added into",
                    "make one with accumulate(|acc| ..., array)");
    const Leaf array = local->second.back().value[0];
    Values indices;
    for (const NodeId each : Children(target).subspan(1))
        indices.push_back(scalar(each, Elem::Index));
    if (indices.size() != rank_of(array.term))
        names_.fail(children[0], fmt::format("this array has {} dimensions, not {}",
                                             rank_of(array.term), indices.size()));
    const Leaf amount = single(children[1], value(children[1]), 0);
    if (is_trial_) names_.unify(children[1], array.slot, amount.slot);
    if (is_trial_) names_.unify(children[1], names_.new_slot(numbers), amount.slot);
    items_.push_back(array_op(Op::AddInto, {array.term, list(context_, indices), amount.term}));
}

ArrayReader::Value ArrayReader::view(NodeId node, Op op, Children arguments, size_t rank_hint) {
    if (op == Op::Iota) return settled(std::array{array_op(op, {size(arguments[0])})});
    if (op == Op::Length) return settled(std::array{shape_of(arrays(arguments[0])[0].term)[0]});
    const Term count = op == Op::Replicate ? size(arguments[0]) : Term();
    Value result =
        count ? value(arguments[1], std::max<size_t>(rank_hint, 1) - 1)
              : arrays(arguments[0], op == Op::Transpose ? std::max<size_t>(rank_hint, 2) : 1);
    Values sizes;
    for (const NodeId each : arguments.subspan(op == Op::Reshape ? 1 : arguments.size())) {
        // The sizes may stand in brackets of their own.
        for (const NodeId part :
             tree_.form(each) == Form::Tuple ? tree_.children(each) : std::vector{each})
            sizes.push_back(size(part));
    }
    const auto product = [](const Shape& shape) {
        return std::accumulate(shape.begin() + 1, shape.end(), shape[0],
                               [](Term a, Term b) { return a * b; });
    };
    for (Leaf& leaf : result) {
        if (op == Op::Transpose && rank_of(leaf.term) < 2)
            names_.fail(arguments[0], "only an array of two or more dimensions can be transposed");
        Values operands = count ? Values{count, leaf.term} : Values{leaf.term};
        if (op == Op::Reshape) {
            if (sizes.empty() || sizes.size() > max_rank)
                names_.fail(node, fmt::format("an array has 1 to {} dimensions", max_rank));
            const Term had = product(shape_of(leaf.term));
            add_check(
                check(eq(had, product(sizes)),
                      fmt::format("size mismatch {}: {{}} elements cannot be reshaped to {{}}",
                                  at_line(node)),
                      {had, product(sizes)}));
            operands.insert(operands.end(), sizes.begin(), sizes.end());
        }
        leaf.term = array_op(op, operands);
    }
    return result;
}

}  // namespace pleat
