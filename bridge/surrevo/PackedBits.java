package surrevo;

import io.jenetics.BitGene;
import io.jenetics.Chromosome;
import io.jenetics.util.ISeq;
import io.jenetics.util.RandomRegistry;
import java.util.Iterator;

/**
 * Bits in whole words, which decode in one shift. Jenetics' operators treat it as they do a
 * BitChromosome, whose bit-by-bit copying takes a third of a run's time.
 */
record PackedBits(long[] words, int length) implements Chromosome<BitGene> {
    private static final BitGene[] GENES = {BitGene.ZERO, BitGene.ONE};

    static int countWords(int length) {
        return Math.ceilDiv(length, Long.SIZE);
    }

    @Override
    public BitGene get(int index) {
        return GENES[(int) (words[index >>> 6] >>> index) & 1];
    }

    @Override
    public PackedBits newInstance() {
        return new PackedBits(RandomRegistry.random().longs(words.length).toArray(), length);
    }

    @Override
    public PackedBits newInstance(ISeq<BitGene> genes) {
        var packed = new long[words.length];
        for (int w = 0; w < packed.length; w++) {
            long word = 0;
            for (int i = w * Long.SIZE; i < Math.min(length, (w + 1) * Long.SIZE); i++) {
                word |= (genes.get(i).bit() ? 1L : 0L) << i;
            }
            packed[w] = word;
        }
        return new PackedBits(packed, length);
    }

    @Override
    public boolean isValid() {
        return true;
    }

    // The inherited iterator serves every kind of sequence, so the JIT compiler cannot inline it.
    @Override
    public Iterator<BitGene> iterator() {
        return new Iterator<>() {
            private int index;

            @Override
            public boolean hasNext() {
                return index < length;
            }

            @Override
            public BitGene next() {
                return get(index++);
            }
        };
    }
}
