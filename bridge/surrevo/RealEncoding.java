package surrevo;

import io.jenetics.Chromosome;
import io.jenetics.DoubleGene;
import io.jenetics.Genotype;
import io.jenetics.util.ISeq;
import java.util.Arrays;

/** One real gene per input. It decodes to a multiple of {@code step}, unless that is 0. */
public record RealEncoding(int inputsPerChromosome, double step) implements Encoding<DoubleGene> {
    // A gene's range excludes its maximum, and an optimum may lie on the upper bound.
    private static final double JUST_ABOVE_ONE = Math.nextUp(1.0);

    /** DoubleChromosome without its range checks, as every operator here keeps to the range. */
    private record RealChromosome(ISeq<DoubleGene> genes) implements Chromosome<DoubleGene> {
        @Override
        public DoubleGene get(int index) {
            return genes.get(index);
        }

        @Override
        public int length() {
            return genes.length();
        }

        @Override
        public RealChromosome newInstance() {
            return new RealChromosome(genes.map(DoubleGene::newInstance));
        }

        @Override
        public RealChromosome newInstance(ISeq<DoubleGene> newGenes) {
            return new RealChromosome(newGenes);
        }

        @Override
        public boolean isValid() {
            return true;
        }
    }

    /** Returns a gene with the range of {@code gene}, and the value nearest to {@code value}. */
    static DoubleGene createClamped(DoubleGene gene, double value) {
        return gene.newInstance(Math.clamp(value, gene.min(), Math.nextDown(gene.max())));
    }

    @Override
    public Genotype<DoubleGene> encode(double[] unit) {
        var genes = Arrays.stream(unit)
            .mapToObj(value -> DoubleGene.of(value, 0, JUST_ABOVE_ONE))
            .collect(ISeq.toISeq());
        var chromosomes = new RealChromosome[unit.length / inputsPerChromosome];
        Arrays.setAll(chromosomes, c -> new RealChromosome(
            genes.subSeq(c * inputsPerChromosome, (c + 1) * inputsPerChromosome)));
        return Genotype.of(Arrays.asList(chromosomes));
    }

    @Override
    public void decode(Genotype<DoubleGene> genotype, double[] unit) {
        for (int c = 0, input = 0; input < unit.length; c++) {
            var chromosome = (RealChromosome) genotype.get(c);
            for (int i = 0; i < inputsPerChromosome; i++) {
                double value = chromosome.get(i).doubleValue();
                unit[input++] = step > 0 ? Math.rint(value / step) * step : value;
            }
        }
    }
}
