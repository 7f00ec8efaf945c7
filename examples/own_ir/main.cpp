// Simplifies an expression, selects instructions for it, and runs each stage.
#include <iostream>

#include "adapter.h"
#include "tiny.h"

namespace {

// The order of visits is the host's. Peepholes go from the leaves up.
Value* simplified(Adapter& ir, Value* value) {
    for (Value*& each : value->operands) each = simplified(ir, each);
    const auto rewritten = tiny::peepholes(ir, value);
    if (!rewritten) return value;
    std::cout << "  " << rewritten->rule << "\n";
    return simplified(ir, rewritten->replacement);
}

// Tiles are laid from the root down.
Value* selected(Adapter& ir, Value* value) {
    if (const auto rewritten = tiny::selection(ir, value)) value = rewritten->replacement;
    for (Value*& each : value->operands) each = selected(ir, each);
    return value;
}

Value* shown(Value* value) {
    std::cout << text(value) << " = " << run(value, std::array{1000U, 7U}).value() << "\n";
    return value;
}

}  // namespace

int main() {
    Graph graph;
    Value* a = graph.add({Opcode::Input, Kind::Word, {}, 0});
    Value* b = graph.add({Opcode::Input, Kind::Word, {}, 1});
    const auto number = [&](uint32_t n) {
        return graph.add({Opcode::Constant, Kind::Word, {}, n});
    };
    const auto word = [&](Opcode opcode, auto*... operands) {
        return graph.add({opcode, Kind::Word, {operands...}});
    };

    Value* field = word(Opcode::And, word(Opcode::Div, a, number(16)), number(15));
    Value* is_inside = graph.add({Opcode::Less, Kind::Truth, {field, number(100)}});
    Value* offset = word(Opcode::Mul, number(4), word(Opcode::Choose, is_inside, field, b));
    Value* address = word(Opcode::Add, word(Opcode::Sub, a, word(Opcode::Mul, b, b)), offset);

    Adapter ir{graph};
    shown(selected(ir, shown(simplified(ir, shown(address)))));
}
