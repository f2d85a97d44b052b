//! The dominator tree, and the stretches of code that no call interrupts.

use purlin_ssa::Block;
use purlin_ssa::cfg::Cfg;

use crate::ir::{Code, Op};

#[derive(Clone, Copy)]
struct Node {
    parent: Block,
    /// A further ancestor, placed so that any is a logarithmic number of steps away. Thousands of tests may
    /// share one failure block, and climbing by parents from each would take quadratic time.
    leap: Block,
    depth: u32,
}

pub struct Dominance {
    nodes: Vec<Node>,
    /// By block, the stretch that it starts in. No path within a stretch destroys the registers.
    pub block_stretch: Vec<u32>,
    /// By value, the stretch that it is made in.
    pub value_stretch: Vec<u32>,
}

impl Dominance {
    /// A loop has one entry, so the edges that go back do not matter.
    pub fn new(code: &Code<'_>, cfg: &Cfg) -> Dominance {
        let mut it = Dominance {
            nodes: vec![Node { parent: Block::ENTRY, leap: Block::ENTRY, depth: 0 }; code.blocks.len()],
            block_stretch: vec![0; code.blocks.len()],
            value_stretch: vec![0; code.values.len()],
        };
        let (mut ends_in, mut stretches) = (vec![0; code.blocks.len()], 0);
        let mut fresh = || {
            stretches += 1;
            stretches
        };
        for &block in &cfg.order {
            let earlier =
                cfg.predecessors(block).iter().copied().filter(|&from| cfg.rank(from) < cfg.rank(block));
            let mut stretch = 0;
            if let Some(parent) = earlier.clone().reduce(|a, b| it.common(a, b)) {
                let [near, far] = [it.node(parent), it.node(it.node(parent).leap)];
                let leap = if near.depth - far.depth == far.depth - it.node(far.leap).depth {
                    far.leap
                } else {
                    parent
                };
                it.nodes[block.index()] = Node { parent, leap, depth: near.depth + 1 };
                stretch = ends_in[parent.index()];
                if cfg.is_loop_header(block) || earlier.clone().any(|from| ends_in[from.index()] != stretch) {
                    stretch = fresh();
                }
            }
            it.block_stretch[block.index()] = stretch;
            for &value in code[block].params.iter().chain(&code[block].insts) {
                if code[value].op.destroys_registers() || matches!(code[value].op, Op::Try | Op::Catch) {
                    stretch = fresh();
                }
                it.value_stretch[value.index()] = stretch;
            }
            ends_in[block.index()] = stretch;
        }
        it
    }

    fn node(&self, block: Block) -> Node {
        self.nodes[block.index()]
    }

    pub fn parent(&self, block: Block) -> Block {
        self.node(block).parent
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.node(block).depth
    }

    /// The nearest dominator that passes a test, which all those above it pass too.
    pub fn climb(&self, mut block: Block, passes: impl Fn(Block) -> bool) -> Block {
        while !passes(block) {
            let Node { parent, leap, .. } = self.node(block);
            block = if passes(leap) { parent } else { leap };
        }
        block
    }

    /// The nearest block that dominates both.
    pub fn common(&self, a: Block, b: Block) -> Block {
        let depth = self.depth(a).min(self.depth(b));
        let [mut a, mut b] = [a, b].map(|block| self.climb(block, |above| self.depth(above) <= depth));
        while a != b {
            let (left, right) = (self.node(a), self.node(b));
            (a, b) =
                if left.leap == right.leap { (left.parent, right.parent) } else { (left.leap, right.leap) };
        }
        a
    }
}
