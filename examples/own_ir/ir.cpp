#include "ir.h"

std::optional<uint32_t> execute(Opcode opcode, std::span<const uint32_t> operands) {
    const uint32_t a = operands[0];
    const uint32_t b = operands[1];
    switch (opcode) {
    case Opcode::Add:
    case Opcode::ArmAdd: return a + b;
    case Opcode::Sub:
    case Opcode::ArmSub: return a - b;
    case Opcode::Mul:
    case Opcode::ArmMul: return a * b;
    case Opcode::And:
    case Opcode::ArmAnd: return a & b;
    case Opcode::Div: return b == 0 ? std::nullopt : std::optional(a / b);
    case Opcode::Shl: return b >= 32 ? std::nullopt : std::optional(a << b);
    case Opcode::Shr: return b >= 32 ? std::nullopt : std::optional(a >> b);
    case Opcode::Less: return a < b ? 1 : 0;
    case Opcode::Choose: return a != 0 ? b : operands[2];
    case Opcode::ArmAddLsl: return a + (b << operands[2] % 32);
    case Opcode::ArmMadd: return operands[2] + a * b;
    case Opcode::ArmMsub: return operands[2] - a * b;
    case Opcode::ArmUdiv: return b == 0 ? 0 : a / b;
    case Opcode::ArmLsl: return a << b % 32;
    case Opcode::ArmLsr: return a >> b % 32;
    case Opcode::ArmUbfx: return a >> b % 32 & ((1U << operands[2] % 32) - 1);
    case Opcode::ArmCsel: return a < b ? operands[2] : operands[3];
    default: return std::nullopt;
    }
}

std::optional<uint32_t> run(const Value* value, std::span<const uint32_t> inputs) {
    if (value->opcode == Opcode::Input) return inputs[value->number];
    if (value->opcode == Opcode::Constant) return value->number;
    std::vector<uint32_t> operands;
    for (const Value* each : value->operands) {
        const std::optional<uint32_t> result = run(each, inputs);
        if (!result) return std::nullopt;
        operands.push_back(*result);
    }
    return execute(value->opcode, operands);
}

std::string text(const Value* value) {
    if (value->opcode == Opcode::Input) return {static_cast<char>('a' + value->number)};
    if (value->opcode == Opcode::Constant) return std::to_string(value->number);
    std::string operands;
    for (const Value* each : value->operands)
        operands += (operands.empty() ? "" : ", ") + text(each);
    return std::string(opcode_names.at(static_cast<size_t>(value->opcode))) + "(" + operands + ")";
}
