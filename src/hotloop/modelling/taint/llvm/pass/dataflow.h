// Labels through computation and memory. Each visit emits its code just before the instruction.
#pragma once
#include "calls.h"
#include "controlflow.h"

#include "llvm/IR/InstVisitor.h"

namespace hotloop {

class DataFlow : public InstVisitor<DataFlow> {
public:
    DataFlow(Frame &frame, Calls &calls, const ControlFlow &controlFlow, const SmallPtrSetImpl<StoreInst *> &updates)
        : frame(frame), emit(frame.emit), calls(calls), controlFlow(controlFlow), updates(updates) {}

    void visitInstruction(Instruction &instruction) {
        if (!instruction.getType()->isVoidTy() && !instruction.isEHPad())
            frame.setLabel(&instruction, frame.labelOfAll(instruction.operands()));
    }

    void visitCallBase(CallBase &call) { calls.instrument(call); }
    void visitReturnInst(ReturnInst &exit) { calls.returnFrom(exit); }
    void visitPHINode(PHINode &) {}

    // A library that fills a variable leaves its labels alone, so those of an earlier frame must go.
    void visitAllocaInst(AllocaInst &variable) {
        Type *type = variable.getAllocatedType();
        bool isLent = any_of(variable.users(), [](User *user) {
            Function *callee = isa<CallBase>(user) ? Routines::calleeOf(*cast<CallBase>(user)) : nullptr;
            return callee && callee->isDeclaration() && !callee->isIntrinsic();
        });
        if (isLent && !variable.isArrayAllocation() && !isHuge(type)) {
            frame.placeAfter(variable);
            emit.store(type, &variable, Labels(labelsIn(type), emit.none));
        }
    }

    void visitLoadInst(LoadInst &load) {
        emit.keepApart(load);
        Value *address = load.getPointerOperand();
        if (isCharacterClass(address))
            return frame.setLabel(&load, emit.none);
        Labels labels = emit.load(load.getType(), address);
        if (!load.getType()->isFPOrFPVectorTy() || isTable(address))
            for (Value *&label : labels)
                label = emit.join(label, frame.labelOf(address));
        frame.setLabels(&load, labels);
    }

    void visitStoreInst(StoreInst &store) {
        emit.keepApart(store);
        Value *value = store.getValueOperand(), *address = store.getPointerOperand();
        Type *type = value->getType();
        if (auto *source = dyn_cast<LoadInst>(value); source && isHuge(type))
            return copy(store, address, source->getPointerOperand(), emit.sizeOf(type));
        Labels labels = frame.labelsOf(value);
        if (updates.contains(&store))
            labels[0] = emit.join({labels[0], controlFlow.guardOf(store, frame), sinceOrigin(store, address)});
        else if (canCount(store)) {
            labels[0] = emit.join({labels[0], controlFlow.guardOf(store, frame), frame.guardOfSetter(address),
                                   isSentinel(value) ? frame.labelOf(address) : emit.none});
            emit.setOrigin(address, frame.nodeAround(store));
        } else if (type->isFloatingPointTy() && isScalar(address))
            emit.setOrigin(address, frame.nodeAround(store));
        emit.store(type, address, labels);
    }

    void visitAtomicRMWInst(AtomicRMWInst &update) { updateAtomically(update, update.getValOperand()); }
    void visitAtomicCmpXchgInst(AtomicCmpXchgInst &update) { updateAtomically(update, update.getNewValOperand()); }

    void visitMemTransferInst(MemTransferInst &move) {
        copy(move, move.getRawDest(), move.getRawSource(), move.getLength());
    }

    void visitMemSetInst(MemSetInst &fill) {
        emit.runtime("hotloop_fill", emit.getVoidTy(),
                     {fill.getRawDest(), emit.word(fill.getLength()), emit.word(frame.labelOf(fill.getValue())),
                      frame.nodeAround(fill)});
    }

    void visitSelectInst(SelectInst &choice) {
        Value *condition = choice.getCondition();
        if (condition->getType()->isVectorTy())
            return visitInstruction(choice);
        Labels labels = frame.labelsOf(choice.getTrueValue()), others = frame.labelsOf(choice.getFalseValue());
        for (auto [label, other] : zip(labels, others))
            label = emit.join(emit.withoutOwnRank(frame.labelOf(condition)),
                              label == other ? label : emit.CreateSelect(condition, label, other));
        frame.setLabels(&choice, labels);
    }

    // A parser that looks for the end of a value must not pass the value's label on to all that follows it.
    void visitICmpInst(ICmpInst &test) {
        Value *label = frame.labelOfAll(test.operands());
        auto *constant = dyn_cast<ConstantInt>(test.getOperand(1));
        if (isCharacter(test.getOperand(0)) &&
            (constant ? constant->getValue().sge('\t') : test.isEquality() && isCharacter(test.getOperand(1))))
            label = !constant || (test.isEquality() && isalpha(constant->getLimitedValue(127))) ? ofWords(label)
                                                                                                : emit.none;
        frame.setLabel(&test, label);
    }

    void visitExtractValueInst(ExtractValueInst &extract) {
        Value *whole = extract.getAggregateOperand();
        if (isHuge(whole->getType()))
            return visitInstruction(extract);
        Labels labels = frame.labelsOf(whole);
        auto first = labels.begin() + firstScalar(whole->getType(), extract.getIndices());
        frame.setLabels(&extract, Labels(first, first + labelsIn(extract.getType())));
    }

    void visitInsertValueInst(InsertValueInst &insert) {
        if (isHuge(insert.getType()))
            return visitInstruction(insert);
        Labels labels = frame.labelsOf(insert.getAggregateOperand());
        llvm::copy(frame.labelsOf(insert.getInsertedValueOperand()),
                   labels.begin() + firstScalar(insert.getType(), insert.getIndices()));
        frame.setLabels(&insert, labels);
    }

private:
    Frame &frame;
    Shadow &emit;
    Calls &calls;
    const ControlFlow &controlFlow;
    const SmallPtrSetImpl<StoreInst *> &updates;

    static uint64_t firstScalar(Type *type, ArrayRef<unsigned> indices) {
        uint64_t first = 0;
        for (unsigned index : indices) {
            for (unsigned i = 0; i < index; i++)
                first += scalarsIn(GetElementPtrInst::getTypeAtIndex(type, i));
            type = GetElementPtrInst::getTypeAtIndex(type, index);
        }
        return first;
    }

    static bool isCharacter(Value *value) {
        auto *widened = dyn_cast<CastInst>(value);
        return (widened ? widened->getSrcTy() : value->getType())->isIntegerTy(8);
    }

    // `table[a]` depends on a. A field of real numbers does not depend on the order in which it is visited.
    static bool isTable(Value *address) { return isa<GlobalVariable, AllocaInst>(getUnderlyingObject(address)); }

    // glibc's isspace() and its like read a table.
    static bool isCharacterClass(Value *address) {
        auto *table = dyn_cast<LoadInst>(getUnderlyingObject(address));
        auto *call = table ? dyn_cast<CallInst>(table->getPointerOperand()) : nullptr;
        return call && call->getCalledOperand()->getName() == "__ctype_b_loc";
    }

    // Keeps only the parameters whose values are not numbers.
    Value *ofWords(Value *label) { return emit.CreateAnd(label, emit.labelsNamed("hotloop_words")); }

    Value *sinceOrigin(Instruction &update, Value *address) {
        return emit.CreateTrunc(
            emit.runtime("hotloop_since_origin", emit.getInt64Ty(), {address, frame.nodeAround(update)}),
            emit.labelType);
    }

    void copy(Instruction &instruction, Value *to, Value *from, Value *size) {
        emit.runtime("hotloop_copy", emit.getVoidTy(), {to, from, emit.word(size), frame.nodeAround(instruction)});
    }

    void updateAtomically(Instruction &update, Value *operand) {
        Value *address = update.getOperand(0), *label = frame.labelOfAll(update.operands());
        if (canCount(operand->getType()))
            label = emit.join({label, frame.guardOf(update), sinceOrigin(update, address)});
        emit.add(operand->getType(), address, label);
        frame.setLabel(&update, emit.load(operand->getType(), address)[0]);
    }
};
} // namespace hotloop
