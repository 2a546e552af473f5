package surrevo;

import io.jenetics.BitGene;
import io.jenetics.Genotype;
import java.util.Arrays;

/** Each input is an unsigned integer of 8, 16 or 32 bits, lowest first, in plain or Gray code. */
public record BinaryEncoding(int inputsPerChromosome, int bits, boolean gray)
    implements Encoding<BitGene> {

    @Override
    public Genotype<BitGene> encode(double[] unit) {
        int length = inputsPerChromosome * bits;
        var chromosomes = new PackedBits[unit.length / inputsPerChromosome];
        for (int c = 0, input = 0; input < unit.length; c++) {
            var words = new long[PackedBits.countWords(length)];
            for (int start = 0; start < length; start += bits) {
                long level = Math.round(unit[input++] * getMaxLevel());
                words[start / Long.SIZE] |= (gray ? level ^ (level >>> 1) : level) << start;
            }
            chromosomes[c] = new PackedBits(words, length);
        }
        return Genotype.of(Arrays.asList(chromosomes));
    }

    @Override
    public void decode(Genotype<BitGene> genotype, double[] unit) {
        for (int c = 0, input = 0; input < unit.length; c++) {
            var chromosome = (PackedBits) genotype.get(c);
            for (int start = 0; start < chromosome.length(); start += bits) {
                long code = (chromosome.words()[start / Long.SIZE] >>> start) & getMaxLevel();
                unit[input++] = (gray ? decodeGray(code) : code) / (double) getMaxLevel();
            }
        }
    }

    private long getMaxLevel() {
        return (1L << bits) - 1;
    }

    private static long decodeGray(long code) {
        for (int shift = 1; shift < Integer.SIZE; shift *= 2) {
            code ^= code >>> shift;
        }
        return code;
    }
}
