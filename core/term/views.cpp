#include "core/term/views.h"

#include <algorithm>

namespace pleat {
namespace {

std::optional<size_t> position_of_sort(Op op, Sort sort) {
    size_t position = 0;
    for (const OperandInfo& each : info(op).named) {
        if (each.sort == sort && each.packing == Packing::One) return position;
        position += operands_taken(each.packing);
    }
    return std::nullopt;
}

bool has_sort(Term operand, Sort sort, Term node) {
    const auto is_value_in = [&](ElemSet elems) {
        return elems.has(operand.elem()) && !operand.type().is_array();
    };
    const auto is_attribute = [](Term each) { return each.is(Op::Attribute); };
    switch (sort) {
    case Sort::Any: return true;
    case Sort::Value: return is_value_in(scalars | ElemSet{Elem::Tuple});
    case Sort::Result: return operand.type() == node.type();
    case Sort::Bool: return is_value_in(only_bool);
    case Sort::Index: return is_value_in({Elem::Index});
    case Sort::Integer: return is_value_in(integers);
    case Sort::Dimension: return operand.is(Op::Const) && operand.elem() == Elem::Index;
    case Sort::Variable: return operand.is(Op::Var);
    case Sort::Array: return operand.type().is_array();
    case Sort::Attributes:
        return operand.is(Op::List) && std::ranges::all_of(operand.operands(), is_attribute);
    case Sort::Statement: return operand.elem() == Elem::Statement;
    }
    return false;
}

}  // namespace

Term list(Context& context, Terms items) {
    return context.make(Op::List, Elem::None, items);
}

Term list(Context& context, const Region& region) {
    std::vector<Term> bounds;
    for (const Range& range : region) bounds.insert(bounds.end(), {range.begin, range.end});
    return list(context, bounds);
}

Region region_of(Terms bounds) {
    Region region;
    for (size_t i = 0; i + 1 < bounds.size(); i += 2) region.push_back({bounds[i], bounds[i + 1]});
    return region;
}

Packer& Packer::add(Packing, Term operand) {
    operands_.push_back(operand);
    return *this;
}
Packer& Packer::add(Packing packing, Range range) {
    return add(packing, range.begin).add(packing, range.end);
}
Packer& Packer::add(Packing, Terms run) {
    operands_.insert(operands_.end(), run.begin(), run.end());
    return *this;
}
Packer& Packer::add(Packing packing, const Items& items) {
    return add(packing, items.list);
}
Packer& Packer::add(Packing packing, const Region& region) {
    if (packing == Packing::RangeList)
        return add(packing, region.empty() ? Term() : list(region.front().begin.context(), region));
    for (const Range& range : region) add(packing, range);
    return *this;
}
Packer& Packer::add(Packing packing, Symbol name) {
    return add(packing, static_cast<size_t>(name));
}
Packer& Packer::add(Packing, size_t number) {
    payload_ = static_cast<int64_t>(number);
    return *this;
}

Term Packer::finish(Op op, Term (*build)(Op, Terms, int64_t)) {
    Context& context = std::ranges::find_if(operands_, &Term::operator bool)->context();
    for (Term& each : operands_) each = each ? each : list(context, Terms());
    return build(op, operands_, payload_);
}

PLEAT_DEFINE_VIEWS(PLEAT_NODES, typed_node)

Term operand_of_sort(Term node, Sort sort) {
    const std::optional<size_t> position = position_of_sort(node.op(), sort);
    return position ? node[*position] : Term();
}

Term with_attributes(Term node, Term attributes) {
    return with_operand(node, position_of_sort(node.op(), Sort::Attributes).value(), attributes);
}

std::string_view misfit_operand(Term node) {
    Unpacker unpacker(node, node.op());
    for (const OperandInfo& each : info(node.op()).named) {
        Terms operands = unpacker.take(each.packing);
        if (each.packing == Packing::List || each.packing == Packing::RangeList) {
            if (!operands.front().is(Op::List)) return each.name;
            operands = operands.front().operands();
        }
        for (const Term operand : operands) {
            if (!has_sort(operand, each.sort, node)) return each.name;
        }
    }
    return {};
}

}  // namespace pleat
